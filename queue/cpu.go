package queue

import (
	"fmt"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/cpu"
	"github.com/tidemark/tidemark/pool"
)

// The default variant counts a whole queue on one signal and waits by
// barrier-value. "signal" gives each marker its own and waits by barrier-AND.
func cpuInfo() pool.Info {
	return pool.Info{
		Name: "cpu", Vendor: "cpu", Variants: []string{"default", "signal"},
		Model: fmt.Sprintf("AQL packet processor in Go, %s/%s", runtime.GOOS, runtime.GOARCH),
	}
}

func init() {
	register(Vendor{
		Name: "cpu",
		List: func() ([]pool.Info, error) { return []pool.Info{cpuInfo()}, nil },
		open: openCPU,
	})
}

type cpuAdapter struct {
	agent  *cpu.Agent
	kinds  AQLKinds
	traits pool.DeviceTraits
}

func openCPU(_ int, config Config) (pool.Adapter, error) {
	if config.Context != 0 {
		return nil, pool.Unsupported("a native context", "cpu")
	}
	a := &cpuAdapter{agent: cpu.NewAgent()}
	a.kinds = AQLKinds{Signal: a.kind(1, false, 16), Timed: a.kind(1, true, 16)}
	if config.Variant == "default" {
		a.kinds.Counter = a.kind(AQLCounterStart, false, 1)
	}
	a.traits.Info, a.traits.Variant, a.traits.Gate = cpuInfo(), config.Variant, a.kinds.Signal
	return a, nil
}

func (a *cpuAdapter) kind(initial int64, timed bool, batch int) *pool.SignalKind {
	kind := &pool.SignalKind{Batch: batch, New: func() (pool.NativeSignal, error) {
		signal, err := a.agent.NewSignal(initial, timed)
		if err != nil {
			return nil, err
		}
		return &cpuSignal{signal, a.agent, signal.Handle(), initial}, nil
	}}
	a.traits.Kinds = append(a.traits.Kinds, kind)
	return kind
}

func (a *cpuAdapter) Traits() pool.DeviceTraits { return a.traits }
func (a *cpuAdapter) Check() error              { return nil }
func (a *cpuAdapter) Trim()                     { a.agent.Trim() }
func (a *cpuAdapter) Close(bool) error          { return nil }

func (a *cpuAdapter) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	_, from := start.(*cpuSignal).Stamps()
	_, to := end.(*cpuSignal).Stamps()
	return to - from, nil
}

func (a *cpuAdapter) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	from, to := signal.(*cpuSignal).Stamps()
	return a.agent.Time(from), a.agent.Time(to), nil
}

func (a *cpuAdapter) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	if config.Borrowed {
		return nil, pool.Unsupported("BorrowStream", "cpu")
	}
	depth, err := AQLDepth(config)
	if err != nil {
		return nil, err
	}
	host := config.Host
	processor := a.agent.NewQueue(depth, cpu.Handlers{Run: host.Run, Interrupt: host.Interrupt, Fault: host.Fail})
	writer, err := NewAQLWriter(processor, a.kinds, host)
	if err != nil {
		<-processor.Stop()
		return nil, err
	}
	q := &cpuQueue{AQLWriter: writer, processor: processor}
	if writer.counter != nil {
		q.counter = writer.counter.(*cpuSignal).Signal
	}
	return q, nil
}

type cpuQueue struct {
	*AQLWriter
	processor *cpu.Queue
	counter   *cpu.Signal
}

func (q *cpuQueue) Traits() pool.QueueTraits {
	return pool.QueueTraits{GoMemory: true, AwaitsCounters: true, Interrupts: true, RunsCalls: true}
}

// Passed and Position spare the queries a second indirect call.
func (q *cpuQueue) Passed() uint64   { return uint64(AQLCounterStart - q.counter.Value()) }
func (q *cpuQueue) Position() uint64 { return q.processor.WriteIndex() }

func (q *cpuQueue) Submit(op pool.Op) error {
	if op.Call != nil {
		q.processor.SetCall(q.BodyEnd(&op)-1, op.Call)
	}
	return q.AQLWriter.Submit(op)
}

func (q *cpuQueue) SubmitOne(place uint64, call func(), signal pool.NativeSignal, scope pool.Scope) {
	if call != nil {
		q.processor.SetCall(place, call)
	}
	q.AQLWriter.SubmitOne(place, call, signal, scope)
}

func (q *cpuQueue) Close(lost bool) error {
	q.packets = nil
	if stopped := q.processor.Stop(); !lost {
		<-stopped
	}
	return nil
}

type cpuSignal struct {
	*cpu.Signal
	agent   *cpu.Agent
	handle  aql.Signal // a copy, off the line that the processor writes
	initial int64
}

func (s *cpuSignal) Handle() uintptr     { return uintptr(s.handle) }
func (s *cpuSignal) Done() (bool, error) { return s.Value() == 0, nil }

func (s *cpuSignal) Reset() error {
	s.Store(s.initial)
	return nil
}

func (s *cpuSignal) Open() error {
	s.Store(0)
	return nil
}

func (s *cpuSignal) Destroy(inFlight bool) error {
	if !inFlight {
		s.agent.Destroy(s.Signal)
	}
	return nil
}
