package pool

import (
	"runtime"

	"github.com/tidemark/tidemark/ring"
)

const (
	// fewQuestions is how many markers a recorder asks about. If not even the
	// oldest eighth has finished, new signals are cheaper than more questions.
	fewQuestions = 4
	// worthAsking is the backlog at which a driver's answer costs less than the signals that it frees.
	worthAsking = 32
	// contendedSweeps bounds how long a taker waits for signals that another goroutine is retiring.
	contendedSweeps = 64
)

// scavenge looks among finished markers for a signal, the cheapest way first.
func (m *signalManager) scavenge(kind *SignalKind, s *Stream) (*signal, error) {
	for sweeps := 0; ; sweeps++ {
		settled := s.recycle(0)
		if sig, err := m.reuse(kind); sig != nil || err != nil {
			return sig, err
		}
		// A creation that is under way may be stuck, and then any question is worth asking.
		urgent := m.creating.Load() > 0
		if urgent || s.reserver != nil || s.backlog() >= worthAsking {
			settled = s.recycle(fewQuestions)
			if sig, err := m.reuse(kind); sig != nil || err != nil {
				return sig, err
			}
		}
		for _, other := range m.device.openStreams() {
			questions := 0
			if urgent || other.reserver != nil {
				questions = fewQuestions
			}
			settled = (other == s || other.recycle(questions)) && settled
		}
		if sig, err := m.reuse(kind); sig != nil || err != nil || settled || sweeps == contendedSweeps {
			return sig, err
		}
		runtime.Gosched()
	}
}

// backlog counts the markers that were sent and are not known finished.
func (s *Stream) backlog() uint64 {
	progress := s.progress()
	_, issued := s.head()
	return max(min(issued, s.sent.Load()), progress) - progress
}

// catchUp reports whether it found a finished marker. Its questions begin at
// the newest marker, and halve the distance until one has finished.
func (s *Stream) catchUp(questions int) bool {
	if s.backlog() > 0 {
		s.look()
	}
	for distance := s.backlog(); distance > 0 && questions > 0; distance, questions = distance/2, questions-1 {
		if s.observe(s.progress() + distance) {
			return true
		}
	}
	return false
}

// recycle returns the signals of finished markers to their pools. It returns
// false if another goroutine was retiring, and may have left some.
func (s *Stream) recycle(questions int) bool {
	s.catchUp(questions)
	if s.window.Drained() >= s.progress() || !s.guard.enter() {
		return s.dropHolds()
	}
	defer s.guard.leave()
	return s.reap()
}

// reap gives up the signals of finished markers, under the guard. It returns false if another goroutine is at it.
func (s *Stream) reap() bool {
	drained := s.window.Drain(min(s.progress(), s.sent.Load()), s.retire)
	return s.dropHolds() && drained
}

func (s *Stream) retire(seq uint64, index ring.Index) {
	d := s.device
	sig := d.signals.slab.At(index)
	defer d.signals.release(sig)
	if sig.Value.timed && d.hooks.Timed != nil && seq <= s.watermark() {
		if start, end, err := d.adapter.Times(sig.Value.native); err == nil {
			d.hooks.Timed(s.mark(seq, 0), start, end)
		}
	}
}
