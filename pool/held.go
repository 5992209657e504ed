package pool

// This file keeps signals that the queue names outside the window: those that an op waits on, and that of an op that failed.

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// A hold is a reference to a signal, which lasts until a marker has finished.
type hold struct {
	until  uint64
	signal ring.Index
	// unsent says that the queue cannot have taken the signal, if no marker ever has that number.
	unsent bool
}

// heldSignals is a queue of holds, nearly in the order of their markers. It is under the stream's holdsMu.
type heldSignals struct {
	holds []hold
	first int
	some  atomic.Bool // it may not be empty; read without the lock
}

const (
	holdsPerLook = 64      // so many are added between two looks for finished ones
	idleHolds    = 1 << 14 // the room that a sparse queue keeps
)

// add reports whether it is time for a look.
func (h *heldSignals) add(next hold) bool {
	if h.holds = append(h.holds, next); !h.some.Load() {
		h.some.Store(true)
	}
	return len(h.holds)%holdsPerLook == 0
}

func (h *heldSignals) dropUpTo(finished uint64, m *signalManager) {
	for ; h.first < len(h.holds) && h.holds[h.first].until <= finished; h.first++ {
		m.release(m.slab.At(h.holds[h.first].signal))
	}
	if h.first >= len(h.holds)-h.first {
		h.holds, h.first = h.holds[:copy(h.holds, h.holds[h.first:])], 0
		if cap(h.holds) > max(idleHolds, 8*len(h.holds)) {
			h.holds = append([]hold(nil), h.holds...)
		}
	}
	if len(h.holds) == 0 {
		h.some.Store(false)
	}
}

// keepWaits follows the submission of a request's waits, also one that failed: the driver may have taken them.
// It takes over the list's references where the waits need them.
func (s *Stream) keepWaits(r *request) {
	list, look := r.waits, false
	s.holdsMu.Lock()
	s.rememberLocked(list)
	for i, pin := range list.pins[:list.length] {
		if mustOutlastWait(pin) {
			look = s.held.add(hold{until: r.op.Seq, signal: pin.Index()}) || look
			list.pins[i] = nil
		}
	}
	s.holdsMu.Unlock()
	if look {
		s.look()
		s.dropHolds()
	}
	if r.op.Seq != 0 {
		s.device.keeper.kick()
	}
}

func mustOutlastWait(sig *signal) bool { return sig != nil && !sig.Value.kind.Snapshot }

// abandon keeps the signal of a failed op until the marker that is sent in its
// place has finished, since the driver may have taken part of the op.
func (s *Stream) abandon(r *request) {
	if r.signal == nil {
		return
	}
	op := &r.op
	oneCall := len(op.Waits) == 0 && op.Work == nil && !op.Counted && !op.Timed
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	s.held.add(hold{until: op.Seq, signal: r.signal.Index(), unsent: oneCall})
}

// dropHolds releases what finished markers held. It never waits, and returns false if it may have left some.
func (s *Stream) dropHolds() bool {
	if !s.held.some.Load() {
		return true
	}
	if !s.holdsMu.TryLock() {
		return false
	}
	defer s.holdsMu.Unlock()
	s.held.dropUpTo(s.progress(), &s.device.signals)
	return true
}

// leaveHoldsLocked is for a close. What no finished marker follows, the queue may name for good.
func (s *Stream) leaveHoldsLocked() {
	m := &s.device.signals
	for _, h := range s.held.holds[s.held.first:] {
		if h.unsent || h.until <= s.progress() {
			m.release(m.slab.At(h.signal))
		} else {
			s.device.stranded.Store(true)
		}
	}
	s.held.holds, s.held.first = nil, 0
}
