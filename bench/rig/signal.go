package rig

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/pool"
)

// A Signal is a value that packets can wait for and complete.
type Signal struct {
	rig    *Rig
	cell   *cell
	handle aql.Signal
}

// NewSignal returns a signal that stands at one.
func (r *Rig) NewSignal() (Signal, error) {
	r.signalsMu.Lock()
	defer r.signalsMu.Unlock()
	var handle aql.Signal
	switch last := len(r.freeCells) - 1; {
	case last >= 0:
		handle, r.freeCells = r.freeCells[last], r.freeCells[:last]
	case r.lastCell == handleMask:
		return Signal{}, fmt.Errorf("%w: the rig has %d signals", pool.ErrExhausted, MaxSignals-1)
	default:
		r.lastCell += cellBytes
		handle = r.lastCell
	}
	s := Signal{r, r.memory.cell(handle), handle}
	s.Store(1)
	return s, nil
}

// Free gives the signal back. No open queue may still name it.
func (s Signal) Free() {
	s.rig.signalsMu.Lock()
	defer s.rig.signalsMu.Unlock()
	s.rig.freeCells = append(s.rig.freeCells, s.handle&handleMask)
}

// Handle is what packets hold.
func (s Signal) Handle() aql.Signal { return s.handle }

// Value loads the signal.
func (s Signal) Value() int64 { return atomic.LoadInt64(&s.cell.value) }

// Store sets the signal.
func (s Signal) Store(value int64) { atomic.StoreInt64(&s.cell.value, value) }

// Stamps returns when the signal was completed, on the device's clock, twice: a packet takes no time of its own.
func (s Signal) Stamps() (start, end time.Duration) {
	stamp := time.Duration(atomic.LoadInt64(&s.cell.stamp))
	return stamp, stamp
}

// A pooledSignal is a [queue.AQLSignal] and a [pool.GateSignal].
type pooledSignal struct {
	Signal
	armed int64 // the value after Reset
	// Once queue's read index reaches end, the packet that completes the signal has run.
	queue *Queue
	end   uint64
}

// settle waits for the rest of the round that finished the signal's marker. The
// host may have learnt of it from a later completion, and a store that landed
// after Reset would complete the signal's next marker.
func (s *pooledSignal) settle() error {
	if s.queue == nil {
		return nil
	}
	return s.queue.await(s.end)
}

func (s *pooledSignal) Handle() uintptr     { return uintptr(s.handle) }
func (s *pooledSignal) Done() (bool, error) { return s.Value() == 0, nil }

func (s *pooledSignal) Open() error {
	s.Store(0)
	return nil
}

func (s *pooledSignal) Reset() error {
	if err := s.settle(); err != nil {
		return err
	}
	s.queue = nil
	s.Store(s.armed)
	return nil
}

func (s *pooledSignal) stamp() (time.Duration, error) {
	err := s.settle()
	_, stamp := s.Stamps()
	return stamp, err
}

// Destroy frees a signal in flight too: that comes only after its device's queues have closed.
func (s *pooledSignal) Destroy(inFlight bool) error {
	if !inFlight {
		if err := s.settle(); err != nil {
			return err
		}
	}
	s.Free()
	return nil
}
