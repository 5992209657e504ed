package pool

// This file submits to queues that are reached through a driver's calls. The
// stream's lock makes sequence order queue order. A marker is numbered before
// its call, so a lazy mark that takes the next number is covered by a later call.

func (s *Stream) submitLocked(r *request, sig *signal) (uint64, error) {
	if lock := s.config.lock; lock != nil {
		if !acquire(lock, r.need.NoWait) {
			return 0, errNoRoom
		}
		defer lock.Unlock()
		if s.reserver != nil {
			return s.submitReserved(r, sig)
		}
	}
	if !acquire(&s.submitMu, r.need.NoWait) {
		return 0, errNoRoom
	}
	defer s.submitMu.Unlock()
	return s.submitInTurn(r, sig)
}

// submitInTurn runs under the stream's lock.
func (s *Stream) submitInTurn(r *request, sig *signal) (uint64, error) {
	if s.capturer != nil {
		id, err := s.capturer.Capture()
		if err != nil {
			return 0, s.device.driverError(err)
		}
		if id != 0 && id != r.inCapture || id == 0 && r.op.Signal != nil && r.unnumbered && r.inCapture != 0 {
			r.capture = id
			return 0, errCapturing
		}
		if id != 0 {
			return 0, s.device.driverError(s.queue.Submit(r.op))
		}
	}
	word, issued := s.head()
	if s.sent.Load() < issued {
		if err := s.resend(issued); err != nil {
			return 0, err
		}
	}
	if r.unnumbered && r.ifOwed {
		return 0, nil
	}
	if r.unnumbered {
		return 0, s.device.driverError(s.queue.Submit(r.op))
	}
	for {
		if err := s.vet(r, word); err != nil {
			return 0, err
		}
		if s.swapOrder(word, newOrder(issued+1, word.floor()+1, r.op.Scope)|word&orderClosed) {
			return issued + 1, s.send(r, issued+1, sig)
		}
		word, issued = s.head()
	}
}

func acquire(lock Locker, noWait bool) bool {
	if noWait {
		return lock.TryLock()
	}
	lock.Lock()
	return true
}

// send makes the driver's call for a number. The signal enters the window only
// afterwards: until then it still shows the end of its previous use.
func (s *Stream) send(r *request, seq uint64, sig *signal) error {
	r.op.Seq = seq
	if err := s.queue.Submit(r.op); err != nil {
		if sig != nil {
			s.orphans = append(s.orphans, sig)
		}
		return s.device.driverError(err)
	}
	if sig != nil {
		if !s.window.Vacant(seq) {
			s.reap()
		}
		for !s.window.Vacant(seq) {
			s.window.Resize(2 * s.window.Size())
		}
		s.track(seq, sig, r.op.Counted)
	}
	if r.op.Counted {
		s.lastCounted = seq
	}
	s.sent.Store(seq)
	return nil
}

// resend fills the gap that a failed call left, since lazy marks may hold its number or the next.
func (s *Stream) resend(seq uint64) error {
	plain := request{need: Need{Scope: ScopeSystem}}
	sig, err := s.prepare(&plain)
	if err != nil {
		return err
	}
	defer s.device.keeper.kick()
	return s.send(&plain, seq, sig)
}

// tidy frees what only a drained queue can do without, and reports whether it got to.
func (s *Stream) tidy() bool {
	if s.reserver != nil {
		return s.reap()
	}
	if !s.submitMu.TryLock() {
		return false
	}
	defer s.submitMu.Unlock()
	_, issued := s.head()
	if s.progress() < s.sent.Load() || !s.reap() {
		return false
	}
	if s.sent.Load() == issued {
		s.retireOrphans()
	}
	if s.window.Size() > smallWindow {
		s.window.Resize(smallWindow)
	}
	return true
}

func (s *Stream) retireOrphans() {
	for _, sig := range s.orphans {
		s.device.signals.retire(sig)
	}
	s.orphans = nil
}
