package pool

// This file frees what a stream has left over: the signals of finished markers, and a window that a burst has grown.

import "math/bits"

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
	inFlight := s.sent.Load() - s.window.Drained()
	if fitting := max(smallWindow, 1<<bits.Len64(inFlight)); fitting < s.window.Size() {
		if s.sparseRounds++; s.sparseRounds >= trimPeriods {
			s.window.Resize(fitting)
		}
	}
	return inFlight == 0 && s.window.Size() == smallWindow
}
