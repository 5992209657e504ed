package queue

import (
	"fmt"
	"sync"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
)

// An hsaSignalUse is what the signals of one kind are for.
type hsaSignalUse int

const (
	hsaMarkerSignal hsaSignalUse = iota
	hsaCounterSignal
	hsaGateSignal // only packets wait for it, so it needs no interrupt
	hsaBorrowedSignal
)

// hsaMarkerInterrupts is how many of a process's 4,096 interrupts markers may
// hold. The rest are left for counters, sleepers, and other users of ROCr, which
// would spin without one.
const hsaMarkerInterrupts = 2048

var hsaMarkerInterruptsHeld atomic.Int32

// An hsaSignal is one of ROCr's signals. Only its creation and destruction are calls.
type hsaSignal struct {
	*hsa.Signal
	device  *hsaDevice
	use     hsaSignalUse
	armed   int64 // the value after Reset
	charged bool  // to hsaMarkerInterruptsHeld
}

func (d *hsaDevice) addKind(use hsaSignalUse) *pool.SignalKind {
	kind := &pool.SignalKind{New: func() (pool.NativeSignal, error) { return d.newSignal(use) }}
	if use == hsaMarkerSignal {
		kind.Batch = 16
	}
	d.traits.Kinds = append(d.traits.Kinds, kind)
	return kind
}

func (d *hsaDevice) newSignal(use hsaSignalUse) (_ pool.NativeSignal, err error) {
	s := &hsaSignal{device: d, use: use, armed: 1}
	switch use {
	case hsaCounterSignal:
		s.armed = AQLCounterStart
	case hsaMarkerSignal:
		if s.charged = true; hsaMarkerInterruptsHeld.Inc() > hsaMarkerInterrupts {
			s.refund()
		}
	}
	if s.Signal, err = d.runtime.NewSignal(s.armed, s.charged || use == hsaCounterSignal); err != nil {
		s.refund()
		return nil, err
	}
	if use == hsaGateSignal {
		d.gates.add(s)
	}
	return s, nil
}

func (s *hsaSignal) refund() {
	if s.charged {
		s.charged = false
		hsaMarkerInterruptsHeld.Dec()
	}
}

func (s *hsaSignal) Value() int64 { return s.Load() }

func (s *hsaSignal) Reset() error {
	s.Store(s.armed)
	return nil
}

func (s *hsaSignal) Open() error {
	s.Store(0)
	return nil
}

// Done fails on a negative value, by which ROCr reports that a copy failed.
func (s *hsaSignal) Done() (bool, error) {
	value := s.Load()
	if value < 0 {
		return false, fmt.Errorf("HSA signal %#x fell to %d: its work failed, or completed it twice", s.Handle(), value)
	}
	return value == 0, nil
}

func (s *hsaSignal) Destroy(inFlight bool) error {
	if inFlight {
		return nil
	}
	s.refund()
	if s.use == hsaGateSignal {
		s.device.gates.remove(s)
	}
	return s.device.runtime.DestroySignal(s.Signal)
}

// An hsaGateSet holds a device's gate signals. Offloaded work completes one, and
// if it fails only a barrier is looking, which would wait for good.
type hsaGateSet struct {
	mutex   sync.Mutex
	signals map[*hsaSignal]struct{}
}

func (g *hsaGateSet) add(s *hsaSignal) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.signals == nil {
		g.signals = map[*hsaSignal]struct{}{}
	}
	g.signals[s] = struct{}{}
}

func (g *hsaGateSet) remove(s *hsaSignal) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	delete(g.signals, s)
}

func (g *hsaGateSet) check() error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for s := range g.signals {
		if _, err := s.Done(); err != nil {
			return err
		}
	}
	return nil
}

// BorrowSignal wraps an hsa_signal_t that falls to zero when its work is done.
func (d *hsaDevice) BorrowSignal(handle uintptr) (pool.NativeSignal, *pool.SignalKind, error) {
	signal, err := hsaInspect(handle, "hsa_signal_t", func(s *hsa.Signal) bool { return s.Kind == hsa.UserSignal })
	if err != nil {
		return nil, nil, err
	}
	return &hsaSignal{Signal: signal, use: hsaBorrowedSignal}, d.kinds.Signal, nil
}
