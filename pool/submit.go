package pool

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/tidemark/tidemark/ring"
)

// A request is an op on its way into the queue.
type request struct {
	op   Op
	need Need
	// holds are the signals that the op's waits keep from reuse. The caller has
	// references of its own until submit returns.
	holds []*signal

	unnumbered bool   // on a driver's queue it needs no marker
	ifOwed     bool   // there is nothing to do once lazy marks have their marker
	closing    bool   // it is the last marker, which only a fault stops
	keepSignal bool   // the caller wants a reference to signal
	inCapture  uint64 // the capture that the stream may be part of

	signal  *signal // result, with keepSignal
	capture uint64  // result: the capture that refused it
}

var (
	errNoRoom    = errors.New("tidemark: the queue is full or in use")
	errRetry     = errors.New("tidemark: the marker was overtaken")
	errNotNeeded = errors.New("tidemark: the marker was sent by another call")
	errCapturing = fmt.Errorf("%w: the stream is being captured", ErrCaptured)
)

// submit sends an op, and returns its number.
func (s *Stream) submit(r *request) (seq uint64, err error) {
	if !s.guard.enter() {
		return 0, s.refusal()
	}
	defer s.guard.leave()
	for {
		switch seq, err = s.attempt(r); err { //nolint:errorlint // these never leave the package, or get wrapped
		case errRetry:
			continue
		case errNotNeeded:
			return 0, nil
		case errNoRoom:
			if !r.need.NoWait {
				return s.submitWhenRoom(r)
			}
		}
		return seq, err
	}
}

// attempt tries once, and sleeps only inside a driver or for a lock.
func (s *Stream) attempt(r *request) (uint64, error) {
	if err := s.admit(r); err != nil {
		return 0, err
	}
	if r.unnumbered && s.reserver == nil {
		return s.submitLocked(r, nil)
	}
	if r.need.NoWait && s.reserver == nil {
		// A driver that makes the lock's holder wait for room blocks the making of signals too.
		if !s.submitMu.TryLock() {
			return 0, errNoRoom
		}
		s.submitMu.Unlock()
	}
	sig, err := s.prepare(r)
	if err != nil {
		return 0, err
	}
	var seq uint64
	if s.reserver == nil || s.config.lock != nil {
		seq, err = s.submitLocked(r, sig)
	} else {
		seq, err = s.submitReserved(r, sig)
	}
	if seq == 0 && sig != nil {
		s.device.signals.retire(sig)
	}
	if r.keepSignal {
		if r.signal = sig; err != nil {
			s.device.signals.release(sig)
			r.signal = nil
		}
	}
	if seq != 0 && !s.traits.Interrupts {
		s.device.keeper.kick()
	}
	return seq, err
}

func (s *Stream) admit(r *request) error {
	if r.closing {
		return s.device.Err()
	}
	word, issued := s.head()
	if word&orderClosed != 0 || s.failed() {
		return s.refusal()
	}
	if limit := uint64(s.device.limits.PendingMarks); issued >= s.progress()+limit {
		if s.observe(issued - limit + 1); issued >= s.progress()+limit {
			return fmt.Errorf("%w: %d marks are pending on %v", ErrExhausted, limit, s)
		}
	}
	return nil
}

// prepare plans a marker and takes its signal, if it needs one, outside any lock.
func (s *Stream) prepare(r *request) (*signal, error) {
	if s.counter != nil && s.reserver == nil {
		s.describeUsage(&r.need)
	}
	plan := s.queue.Plan(r.need)
	r.op.Scope, r.op.Timed, r.op.Counted, r.op.Signal = r.need.Scope, r.need.Timed, plan.Counted, nil
	if plan.Signal == nil && len(r.holds) == 0 {
		return nil, nil
	}
	sig, err := s.device.signals.take(plan.Signal, s)
	if err != nil {
		return nil, err
	}
	r.op.Signal, sig.Value.timed = sig.Value.native, r.need.Timed
	for i, held := range r.holds {
		held.Value.refs.Inc()
		sig.Value.holds[i] = held
	}
	if r.keepSignal {
		sig.Value.refs.Inc()
	}
	return sig, nil
}

// vet decides whether the op may take the next number under this order.
func (s *Stream) vet(r *request, word order) error {
	switch {
	case word&orderClosed != 0 && !r.closing:
		return s.refusal()
	case word&orderOwed == 0 && r.ifOwed:
		return errNotNeeded
	case word&orderOwed != 0 && r.need.Scope != ScopeSystem:
		r.need.Scope = ScopeSystem // lazy marks have the default scope
		return errRetry
	}
	return nil
}

// track enters a marker's signal in the window, with the count that it stands behind.
func (s *Stream) track(seq uint64, sig *signal, counted bool) {
	behind := s.lastCounted
	if counted {
		behind = seq
	}
	if sig.Value.behind.Load() != behind {
		sig.Value.behind.Store(behind)
	}
	s.window.Put(seq, sig.Index())
}

// submitReserved takes no lock. A reservation may take the next number only if
// it reaches the floor, which every marker and lazy mark raises. So sequence
// order is ring order, and a lazy mark's marker lies after its work.
func (s *Stream) submitReserved(r *request, sig *signal) (uint64, error) {
	if sig != nil && !s.windowHasRoom() {
		return 0, errNoRoom
	}
	place, end, ok := s.reserver.Reserve(r.op)
	if !ok {
		return 0, errNoRoom
	}
	for {
		word, issued := s.head()
		floor := ring.AtMost(s.reserver.Position(), word.floor(), floorBits)
		err := s.vet(r, word)
		if err == nil && (floor > end || sig != nil && !s.window.Vacant(issued+1)) {
			err = errRetry
		}
		if err != nil {
			s.reserver.Cancel(place, end)
			return 0, err
		}
		released := r.op.Scope
		if floor == place && word&orderOwed == 0 && r.bare() {
			released = max(released, word.scope()) // nothing has run since the last release
		}
		if s.swapOrder(word, newOrder(issued+1, end, released)|word&orderClosed) {
			r.op.Seq, r.op.Place = issued+1, place
			break
		}
	}
	if sig != nil {
		s.track(r.op.Seq, sig, r.op.Counted)
	}
	if err := s.queue.Submit(r.op); err != nil {
		s.device.Fail(err) // the hole in the ring stops the queue
		return r.op.Seq, s.device.Err()
	}
	return r.op.Seq, nil
}

func (r *request) bare() bool { return len(r.op.Waits) == 0 && r.op.Call == nil && r.op.Packet == nil }

func (s *Stream) windowHasRoom() bool {
	_, issued := s.head()
	if s.window.Vacant(issued + 1) {
		return true
	}
	s.recycle(thorough)
	return s.window.Vacant(issued + 1)
}

// submitWhenRoom sleeps until a full ring takes the op, or the stream ends.
// One submitter looks for room while the others queue behind it.
func (s *Stream) submitWhenRoom(r *request) (uint64, error) {
	runtime.Gosched()
	s.submitMu.Lock()
	defer s.submitMu.Unlock()
	s.roomWanted.Store(true)
	defer s.roomWanted.Store(false)
	for nap := backoff(0); ; {
		switch seq, err := s.attempt(r); err { //nolint:errorlint // as in submit
		case errRetry:
		case errNotNeeded:
			return 0, nil
		case errNoRoom:
			if _, issued := s.head(); s.traits.Interrupts && s.window.Vacant(issued+1) && s.ringBusy(issued) {
				<-s.room
			} else {
				nap.sleep()
			}
		default:
			return seq, err
		}
	}
}

// ringBusy reports whether a marker is unfinished, so that an interrupt is still to come.
func (s *Stream) ringBusy(issued uint64) bool {
	s.observe(issued)
	return s.progress() < issued
}

func (s *Stream) announceRoom() {
	select {
	case s.room <- struct{}{}:
	default:
	}
}
