package pool

// This file frees what a driver's stream has left over: the signals of failed ops, and a window that a burst has grown.

import "math/bits"

// An orphan is the signal of a failed op. The driver may have taken part of that
// op, so the signal is kept until the marker that is sent in its place has finished.
type orphan struct {
	signal *signal
	seq    uint64
	parted bool // the op was more than its signal, and so perhaps more than one call
}

func (s *Stream) abandon(r *request) {
	if r.signal != nil {
		op := &r.op
		s.orphans = append(s.orphans, orphan{r.signal, op.Seq, len(op.Waits) > 0 || op.Work != nil || op.Counted || op.Timed})
	}
}

func (s *Stream) retireOrphans(finished uint64) {
	for ; len(s.orphans) > 0 && s.orphans[0].seq <= finished; s.orphans = s.orphans[1:] {
		s.device.signals.retire(s.orphans[0].signal)
	}
	if len(s.orphans) == 0 {
		s.orphans = nil
	}
}

// leaveOrphans is for a close. What no finished marker follows, the queue may name for good.
func (s *Stream) leaveOrphans() {
	for _, o := range s.orphans {
		if o.parted && o.seq > s.progress() {
			s.device.stranded.Store(true)
		} else {
			s.device.signals.retire(o.signal)
		}
	}
	s.orphans = nil
}

// crowds reports whether a window of the present size is worth keeping for this marker.
func (s *Stream) crowds(seq uint64) bool { return seq > s.progress()+uint64(s.window.Size()/4) }

// tidy is part of the keeper's round. It reports whether nothing is left to free.
func (s *Stream) tidy() bool {
	if reaped := s.reap(); !reaped || s.reserver != nil {
		return reaped
	}
	if !s.submitMu.TryLock() {
		return false
	}
	defer s.submitMu.Unlock()
	s.retireOrphans(s.progress())
	inFlight := s.sent.Load() - s.window.Drained()
	if fitting := max(smallWindow, 1<<bits.Len64(inFlight)); fitting < s.window.Size() {
		if s.sparseRounds++; s.sparseRounds >= trimPeriods {
			s.window.Resize(fitting)
		}
	}
	return inFlight == 0 && s.window.Size() == smallWindow
}
