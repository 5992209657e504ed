package pool

import "errors"

// This file submits to queues that are reached through a driver's calls. The
// stream's lock makes sequence order queue order. A marker is numbered before
// its call, so a lazy mark that takes the next number is covered by a later call.
//
// The lock also stands in for the guard: its holder finds the stream closed, or
// else a close waits for the lock.

// submit sends an op, and returns its number. It makes the driver's calls itself,
// and leaves the rest to functions that have returned by then: a foreign call
// overflows the processor's stack of return addresses, so each frame above it costs a misprediction.
func (s *Stream) submit(r *request) (seq uint64, err error) {
	if s.reserver != nil {
		return s.submitToRing(r)
	}
	defer s.letGo(r)
	for again := true; again; again, err = s.conclude(r, seq, err) {
		if seq, err = 0, s.lock(r); err != nil {
			continue
		}
		capturing := false
		if s.sensor != nil && r.inCapture == 0 {
			capturing, err = s.sensor.Capturing()
		}
		switch {
		case err != nil:
			err = s.device.driverError(err)
		case capturing:
			r.captured, err = true, errCapturing
		case r.inCapture != 0:
			err = s.enterCapture(r)
		default:
			err = s.takeTurn(r)
		}
		if err == nil {
			seq, err = r.op.Seq, s.account(r, s.queue.Submit(r.op))
		}
		s.unlock(r)
	}
	return seq, err
}

// lock admits a request, and takes the user's lock and the stream's.
func (s *Stream) lock(r *request) error {
	if err := s.admit(r); err != nil {
		return err
	}
	if !r.held && !s.takeLocks(r.need.NoWait) {
		return errNoRoom
	}
	r.locked = true
	if order(s.order.Load())&orderClosed != 0 && !r.need.Last {
		s.unlock(r)
		return s.refusal()
	}
	if !r.unnumbered && !r.planned {
		s.describeUsage(&r.need) // early, so that its stores have landed when the plan copies them
	}
	return nil
}

func (s *Stream) unlock(r *request) {
	if r.locked = false; !r.held {
		s.dropLocks()
	}
}

func (s *Stream) takeLocks(noWait bool) bool {
	users := s.config.lock
	if users != nil && !acquire(users, noWait) {
		return false
	}
	taken := acquire(&s.submitMu, noWait)
	if !taken && users != nil {
		users.Unlock()
	}
	return taken
}

// holdQueue takes the stream's lock and the user's, in the order that its other submitters do.
func (s *Stream) holdQueue() {
	if s.reserver == nil {
		s.takeLocks(false)
		return
	}
	s.submitMu.Lock()
	if users := s.config.lock; users != nil {
		users.Lock()
	}
}

func (s *Stream) dropLocks() {
	s.submitMu.Unlock()
	if users := s.config.lock; users != nil {
		users.Unlock()
	}
}

func acquire(lock Locker, noWait bool) bool {
	if noWait {
		return lock.TryLock()
	}
	lock.Lock()
	return true
}

// takeTurn readies an op for its call. A marker gets its plan, its signal and its number.
func (s *Stream) takeTurn(r *request) error {
	word, issued := s.head()
	if s.sent.Load() < issued {
		if err := s.resend(issued, r.need.NoWait, r.byCourier); err != nil {
			return err
		}
		s.describeUsage(&r.need) // one more marker is pending
	}
	if r.unnumbered {
		if r.ifOwed {
			return errNotNeeded
		}
		return nil
	}
	if !r.planned {
		s.plan(r)
	} else if r.need.NoWait && !r.byCourier { // the queue may have filled while it fetched its signal
		s.describeUsage(&r.need)
		r.mayWait = s.queue.Plan(r.need).MayWait
	}
	if r.mayWait {
		return errMayWait
	}
	if r.lacksSignal() {
		sig, err := s.signalAtHand(r.kind)
		if err != nil {
			return err
		}
		r.equip(sig)
	}
	for r.op.Seq = issued + 1; ; word = order(s.order.Load()) {
		if err := s.vet(r, word); err != nil {
			return err
		}
		if word&orderOwed != 0 {
			s.lastOwed.Store(r.op.Seq)
		}
		if s.swapOrder(word, newOrder(r.op.Seq, word.floor()+1, r.op.Scope)|word&orderClosed) {
			return nil
		}
	}
}

// fetchSignal sees to a request that found no signal at hand. That can take long, so it takes no lock.
func (s *Stream) fetchSignal(r *request) error {
	if !r.asked && s.bequeaths(r.kind) && s.backlog() >= worthAsking {
		if r.asked = true; s.catchUp(fewQuestions) {
			return nil
		}
	}
	if r.guarded = r.guarded || s.guard.enter(); !r.guarded {
		return s.refusal()
	}
	return s.takeSignal(r)
}

var errPanicked = errors.New("tidemark: the submission panicked")

// letGo leaves the guard only now, since a close must not find a signal that is
// taken and not yet sent. The lock is still held if the user's work has panicked.
func (s *Stream) letGo(r *request) {
	if r.locked {
		_ = s.account(r, errPanicked)
		s.unlock(r)
	}
	if r.guarded {
		s.guard.leave()
	}
}

// account follows the driver's call. A signal enters the window only now:
// until its call it still shows the end of its previous use.
func (s *Stream) account(r *request, err error) error {
	if r.waits != nil {
		s.keepWaits(r)
	}
	seq := r.op.Seq
	if err != nil || seq == 0 {
		s.abandon(r)
		return s.device.driverError(err)
	}
	if r.signal != nil {
		if s.crowds(seq) {
			s.sparseRounds = 0
		}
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
func (s *Stream) resend(seq uint64, noWait, byCourier bool) error {
	plain := request{op: Op{Seq: seq}, need: Need{Scope: ScopeSystem, Lazy: true, NoWait: noWait}, byCourier: byCourier}
	s.describeUsage(&plain.need)
	if s.plan(&plain); plain.mayWait {
		return errMayWait
	}
	if plain.lacksSignal() {
		if err := s.takeSignal(&plain); err != nil {
			return err
		}
	}
	defer s.device.keeper.kick()
	return s.account(&plain, s.queue.Submit(plain.op))
}
