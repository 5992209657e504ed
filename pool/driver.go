package pool

// This file submits to queues that are reached through a driver's calls. The
// stream's lock makes sequence order queue order. A marker is numbered before
// its call, so a lazy mark that takes the next number is covered by a later call.
//
// The lock also stands in for the guard: its holder finds the stream closed, or
// else a close waits for the lock.

// drive tries once. Signals are made outside the lock, since that can take long.
func (s *Stream) drive(r *request) (uint64, error) {
	seq, err := s.submitLocked(r)
	if err != errNoSignal { //nolint:errorlint // it is never wrapped
		return seq, err
	}
	if !s.guard.enter() {
		return 0, s.refusal()
	}
	defer s.guard.leave()
	if s.bequeaths(r.kind) && s.backlog() >= worthAsking && s.catchUp(fewQuestions) {
		if seq, err = s.submitLocked(r); err != errNoSignal { //nolint:errorlint // as above
			return seq, err
		}
	}
	if err := s.takeSignal(r); err != nil {
		return 0, err
	}
	return s.submitLocked(r)
}

func (s *Stream) submitLocked(r *request) (uint64, error) {
	if lock := s.config.lock; lock != nil {
		if !acquire(lock, r.need.NoWait) {
			return 0, errNoRoom
		}
		defer lock.Unlock()
	}
	if !r.need.NoWait {
		s.submitMu.Lock()
	} else if !s.submitMu.TryLock() {
		return 0, errNoRoom
	}
	defer s.submitMu.Unlock()
	if order(s.order.Load())&orderClosed != 0 && !r.need.Last {
		return 0, s.refusal()
	}
	if !r.unnumbered && !r.planned {
		s.describeUsage(&r.need) // early, so that its stores have landed when the plan copies them
	}
	if s.capturer != nil {
		if id, err := s.capturer.Capture(); err != nil {
			return 0, s.device.driverError(err)
		} else if id != 0 || r.inCapture != 0 && r.op.Signal != nil {
			return 0, s.submitCaptured(r, id)
		}
	}
	return s.submitInTurn(r)
}

// submitCaptured sends only an op that was meant for the stream's capture. The id is zero if that has ended.
func (s *Stream) submitCaptured(r *request, id uint64) error {
	if id != r.inCapture {
		r.capture = id
		return errCapturing
	}
	return s.device.driverError(s.queue.Submit(r.op))
}

// submitInTurn runs under the stream's lock.
func (s *Stream) submitInTurn(r *request) (uint64, error) {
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
	if !r.planned {
		s.plan(r)
	}
	if r.lacksSignal() {
		sig, err := s.signalAtHand(r.kind)
		if err != nil {
			return 0, err
		}
		r.equip(sig)
	}
	for r.op.Seq = issued + 1; ; word = order(s.order.Load()) {
		if err := s.vet(r, word); err != nil {
			return 0, err
		}
		if s.swapOrder(word, newOrder(r.op.Seq, word.floor()+1, r.op.Scope)|word&orderClosed) {
			return r.op.Seq, s.send(r)
		}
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
func (s *Stream) send(r *request) error {
	seq := r.op.Seq
	if err := s.queue.Submit(r.op); err != nil {
		if r.signal != nil {
			s.orphans = append(s.orphans, r.signal)
		}
		return s.device.driverError(err)
	}
	if r.signal != nil {
		if !s.window.Vacant(seq) {
			s.vacate(seq)
		}
		s.track(seq, r.signal, r.op.Counted)
	}
	if r.op.Counted {
		s.lastCounted = seq
	}
	s.sent.Store(seq)
	return nil
}

func (s *Stream) vacate(seq uint64) {
	for s.reap(); !s.window.Vacant(seq); {
		s.window.Resize(2 * s.window.Size())
	}
}

// resend fills the gap that a failed call left, since lazy marks may hold its number or the next.
func (s *Stream) resend(seq uint64) error {
	plain := request{op: Op{Seq: seq}, need: Need{Scope: ScopeSystem}}
	s.describeUsage(&plain.need)
	if s.plan(&plain); plain.lacksSignal() {
		if err := s.takeSignal(&plain); err != nil {
			return err
		}
	}
	defer s.device.keeper.kick()
	return s.send(&plain)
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
