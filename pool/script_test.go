package pool

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
)

// A script is an adapter whose queues finish only what a test tells them to,
// and whose calls a test can stall or fail, to force one interleaving.
type script struct {
	t        *testing.T
	kind     *SignalKind
	counter  *SignalKind
	reserver bool
	mayWait  bool
	counted  func(Need) bool // nil: no counter

	mu     sync.Mutex
	hooks  map[string]func() error // each runs once, inside the next call of that name
	queues map[*Stream]*scriptQueue
	asks   atomic.Int64
}

func newScript(t *testing.T) *script {
	s := &script{t: t, hooks: map[string]func() error{}, queues: map[*Stream]*scriptQueue{}}
	newSignal := func() (NativeSignal, error) { return &scriptSignal{script: s}, s.call("New") }
	s.kind, s.counter = &SignalKind{New: newSignal}, &SignalKind{New: newSignal}
	return s
}

func (s *script) open(config Config) *Device { return s.openAs(s, config) }

// openAs returns a device that is failed and closed with the test, whatever is still pending.
func (s *script) openAs(adapter Adapter, config Config) *Device {
	d := must(NewDevice(adapter, config))
	s.t.Cleanup(func() {
		d.Fail(nil)
		_ = d.Close()
	})
	return d
}

func (s *script) stream(d *Device) (*Stream, *scriptQueue) {
	stream := must(d.NewStream())
	s.mu.Lock()
	defer s.mu.Unlock()
	return stream, s.queues[stream]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// during runs hook inside the next call of that name, as if another goroutine got in there.
func (s *script) during(name string, hook func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks[name] = hook
}

func (s *script) call(name string) error {
	s.mu.Lock()
	hook := s.hooks[name]
	delete(s.hooks, name)
	s.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook()
}

func (s *script) Traits() DeviceTraits {
	return DeviceTraits{Info: Info{Name: "script"}, Kinds: []*SignalKind{s.kind, s.counter}, Gate: s.kind}
}

func (s *script) NewQueue(config QueueConfig) (Queue, error) {
	q := &scriptQueue{script: s, stream: config.Host.stream}
	if s.counted != nil {
		q.counter = must(config.Host.Counter(s.counter)).(*scriptSignal)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[config.Host.stream] = q
	if s.reserver {
		return scriptRing{q}, nil
	}
	return q, nil
}

func (s *script) Check() error                                     { return s.call("Check") }
func (s *script) Elapsed(_, _ NativeSignal) (time.Duration, error) { return 0, nil }
func (s *script) Times(NativeSignal) (_, _ time.Time, _ error)     { return }
func (s *script) Close(bool) error                                 { return nil }

// A scriptSignal shows done from the end of one use until the submission of the next, as a driver's event does.
type scriptSignal struct {
	script *script
	value  atomic.Uint64
	named  atomic.Int64 // unfinished ops that name it
}

func (s *scriptSignal) Handle() uintptr { return 1 }

func (s *scriptSignal) Reset() error {
	if s.named.Load() != 0 {
		s.script.t.Error("a signal was reused while an unfinished op names it")
	}
	if s.script.reserver {
		s.value.Store(0)
	}
	return s.script.call("Reset")
}

func (s *scriptSignal) Destroy(inFlight bool) error {
	if s.named.Load() != 0 && !inFlight {
		s.script.t.Error("a signal was destroyed while an unfinished op names it")
	}
	return nil
}

func (s *scriptSignal) Open() error {
	s.value.Store(1)
	return s.script.call("Open")
}

func (s *scriptSignal) Done() (bool, error) {
	s.script.asks.Inc()
	if err := s.script.call("before Done"); err != nil {
		return false, err
	}
	done := s.value.Load() != 0
	return done, s.script.call("after Done")
}

type scriptQueue struct {
	script   *script
	stream   *Stream
	counter  *scriptSignal
	position atomic.Uint64

	mu       sync.Mutex
	ops      []Op
	finished int
}

func (q *scriptQueue) Traits() QueueTraits { return QueueTraits{AwaitsCounters: true, GoMemory: true} }
func (q *scriptQueue) Close(bool) error    { return nil }

func (q *scriptQueue) Passed() uint64 {
	passed := q.counter.value.Load()
	_ = q.script.call("after Passed")
	return passed
}

func (q *scriptQueue) Plan(need Need) Plan {
	if q.counter != nil && q.script.counted(need) {
		return Plan{Counted: true}
	}
	return Plan{Signal: q.script.kind, MayWait: q.script.mayWait}
}

func (q *scriptQueue) Submit(op Op) error {
	if err := q.script.call("Submit"); err != nil {
		return err
	}
	op.Waits = append([]Dependency(nil), op.Waits...)
	if op.Signal != nil {
		op.Signal.(*scriptSignal).value.Store(0)
	}
	name(op, 1)
	q.mu.Lock()
	q.ops = append(q.ops, op)
	q.mu.Unlock()
	return q.script.call("after Submit")
}

func name(op Op, delta int64) {
	if op.Signal != nil {
		op.Signal.(*scriptSignal).named.Add(delta)
	}
	for _, wait := range op.Waits {
		wait.Signal.(*scriptSignal).named.Add(delta)
	}
}

// finish completes the ops up to and including marker seq.
func (q *scriptQueue) finish(seq uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; q.finished < len(q.ops) && q.ops[q.finished].Seq <= seq; q.finished++ {
		op := q.ops[q.finished]
		name(op, -1)
		if op.Signal != nil {
			op.Signal.(*scriptSignal).value.Store(1)
		}
		if op.Counted {
			q.counter.value.Store(op.Seq)
		}
	}
}

// marker returns the op that has a mark's number, or the zero Op.
func (q *scriptQueue) marker(m Mark) Op {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, op := range q.ops {
		if op.Seq == m.Seq() {
			return op
		}
	}
	return Op{}
}

// work stands for a packet of the caller's own, and returns its place.
func (q *scriptQueue) work() uint64 { return q.position.Inc() - 1 }

type scriptRing struct{ *scriptQueue }

func (q scriptRing) Capacity() int               { return 64 }
func (q scriptRing) Cancel(_, _ uint64)          {}
func (q scriptRing) CheckPacket(*[64]byte) error { return nil }

func (q scriptRing) Position() uint64 {
	_ = q.script.call("Position")
	return q.position.Load()
}

func (q scriptRing) ReserveOne() (uint64, bool) {
	place, _, ok := q.Reserve(Op{})
	return place, ok
}

// SubmitOne is not told the marker's number, but the script's callers never overlap between numbering and here.
func (q scriptRing) SubmitOne(place uint64, call func(), signal NativeSignal, scope Scope) {
	_, seq := q.stream.head()
	_ = q.Submit(Op{Seq: seq, Place: place, Call: call, Signal: signal, Counted: signal == nil, Scope: scope})
}

func (q scriptRing) Reserve(Op) (place, end uint64, ok bool) {
	place = q.work()
	_ = q.script.call("after Reserve")
	return place, place + 1, true
}

func scripted(t *testing.T, test func(*testing.T, *script)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newScript(t)) })
}

func requireOutcome(t *testing.T, m Mark, wantDone bool, wantErr error) {
	t.Helper()
	if done, err := m.Query(); done != wantDone || !errors.Is(err, wantErr) {
		t.Fatalf("%v: Query() = %v, %v; want %v, %v", m, done, err, wantDone, wantErr)
	}
}

func always(Need) bool { return true }
