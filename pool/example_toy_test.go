package pool_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/pool"
)

// A toy is the adapter that the examples for adapters' authors change, each in
// one respect. Its queues are goroutines. docs/adapters.md is the guide.
type toy struct {
	kind   *pool.SignalKind
	traits pool.QueueTraits
	mu     sync.Mutex // held around planned and submitted
	// The rest may be nil.
	planned   func(pool.Need)
	submitted func(pool.Op)
	wrap      func(*toyQueue, pool.QueueConfig) (pool.Queue, error)
}

func (t *toy) open() *pool.Device { return sure(pool.NewDevice(t, pool.Config{})) }

func (t *toy) Traits() pool.DeviceTraits {
	if t.kind == nil {
		t.kind = &pool.SignalKind{New: func() (pool.NativeSignal, error) { return new(toySignal), nil }}
	}
	info := pool.Info{Name: "toy:0", Vendor: "toy", Model: "goroutines", Variants: []string{"default"}}
	return pool.DeviceTraits{Info: info, Variant: "default", Kinds: []*pool.SignalKind{t.kind}, Gate: t.kind}
}

func (t *toy) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	q := &toyQueue{toy: t, ops: make(chan pool.Op, 1024)}
	var queue pool.Queue = q
	if t.wrap != nil {
		var err error
		if queue, err = t.wrap(q, config); err != nil {
			return nil, err
		}
	}
	go q.serve()
	return queue, nil
}

func (*toy) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	return end.(*toySignal).Load().Sub(*start.(*toySignal).Load()), nil
}

func (*toy) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	at := *signal.(*toySignal).Load()
	return at, at, nil
}

func (*toy) Check() error     { return nil }
func (*toy) Close(bool) error { return nil }

type toyQueue struct {
	toy     *toy
	ops     chan pool.Op
	counter atomic.Uint64
}

func (q *toyQueue) Traits() pool.QueueTraits { return q.toy.traits }
func (q *toyQueue) Passed() uint64           { return q.counter.Load() }

func (q *toyQueue) Plan(need pool.Need) pool.Plan {
	if q.toy.planned != nil {
		q.toy.mu.Lock()
		defer q.toy.mu.Unlock()
		q.toy.planned(need)
	}
	return pool.Plan{Signal: q.toy.kind}
}

func (q *toyQueue) Submit(op pool.Op) error {
	if q.toy.submitted != nil {
		q.toy.mu.Lock()
		q.toy.submitted(op)
		q.toy.mu.Unlock()
	}
	if op.Work != nil {
		if err := op.Work(pool.Loan{}); err != nil {
			return err
		}
	}
	op.Waits = slices.Clone(op.Waits)
	q.ops <- op
	return nil
}

func (q *toyQueue) serve() {
	for op := range q.ops {
		for _, wait := range op.Waits {
			for !sure(wait.Signal.Done()) {
				time.Sleep(100 * time.Microsecond)
			}
		}
		if op.Signal != nil {
			okay(op.Signal.(pool.GateSignal).Open())
		}
		if op.Counted {
			q.counter.Store(op.Seq)
		}
	}
}

func (q *toyQueue) Close(bool) error {
	close(q.ops)
	return nil
}

// A toySignal holds the time of its completion.
type toySignal struct{ atomic.Pointer[time.Time] }

func (s *toySignal) Handle() uintptr     { return 0 }
func (s *toySignal) Done() (bool, error) { return s.Load() != nil, nil }
func (s *toySignal) Destroy(bool) error  { return nil }

func (s *toySignal) Reset() error {
	s.Store(nil)
	return nil
}

func (s *toySignal) Open() error {
	s.Store(new(time.Now()))
	return nil
}
