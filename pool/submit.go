package pool

import (
	"errors"
	"fmt"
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
	if seq, err = s.persist(r); errors.Is(err, errNoRoom) && !r.need.NoWait {
		return s.submitWhenRoom(r)
	}
	return seq, err
}

// persist tries until the op is no longer overtaken.
func (s *Stream) persist(r *request) (uint64, error) {
	for {
		switch seq, err := s.attempt(r); {
		case err == nil:
			return seq, nil
		case errors.Is(err, errNotNeeded):
			return 0, nil
		case !errors.Is(err, errRetry):
			return seq, err
		}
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
