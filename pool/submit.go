package pool

import (
	"errors"
	"fmt"
)

// A request is an op on its way into the queue.
type request struct {
	op    Op
	need  Need
	waits *waitList // holds op.Waits, and references to their signals; nil for waits that need none

	unnumbered bool   // on a driver's queue it needs no marker
	ifOwed     bool   // there is nothing to do once lazy marks have their marker
	byCourier  bool   // it is planned for NoWait, but is sent even if it may wait
	keepSignal bool   // the caller wants a reference to signal
	held       bool   // the caller holds the stream's lock, and the user's
	inCapture  uint64 // the capture that the stream must be part of; anyCapture is replaced by the one that it is
	joins      bool   // the stream may also be part of none, and the op's wait then makes it join

	// What one try leaves to the next.
	planned bool
	kind    *SignalKind // of the signal that the plan wants
	mayWait bool        // the plan cannot keep to NoWait
	asked   bool        // the driver was asked for finished markers to inherit from
	guarded bool        // fetchSignal has entered the guard
	locked  bool        // it holds the stream's lock, and the user's

	signal   *signal // the marker's; a result only with keepSignal
	end      uint64  // result: of its packets in a ring
	captured bool    // result: a capture refused it
}

// aside is the request for an op that is no marker, inside the given capture or outside any.
func aside(op Op, capture uint64) request {
	op.Scope = ScopeSystem
	return request{op: op, unnumbered: true, inCapture: capture}
}

func (s *Stream) submitAside(op Op, capture uint64) error {
	request := aside(op, capture)
	_, err := s.submit(&request)
	return err
}

var (
	errNoRoom    = errors.New("tidemark: the queue is full or in use")
	errMayWait   = errors.New("tidemark: the queue may be full")
	errRetry     = errors.New("tidemark: the marker was overtaken")
	errNoSignal  = errors.New("tidemark: no signal is at hand")
	errNotNeeded = errors.New("tidemark: the marker was sent by another call")
	errCapturing = fmt.Errorf("%w: the stream is being captured", ErrCaptured)
)

// conclude follows each try, and reports whether another is needed.
func (s *Stream) conclude(r *request, seq uint64, err error) (again bool, _ error) {
	if seq != 0 && !s.traits.Interrupts {
		s.device.keeper.kick()
	}
	if err == nil {
		return false, nil
	}
	if errors.Is(err, errNoSignal) {
		if err = s.fetchSignal(r); err == nil {
			return true, nil
		}
	}
	s.unequip(r, seq)
	if errors.Is(err, errNotNeeded) {
		return false, nil
	}
	return errors.Is(err, errRetry), err
}

func (s *Stream) admit(r *request) error {
	if r.need.Last {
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

// plan asks the queue what the marker is to be.
func (s *Stream) plan(r *request) {
	plan := s.queue.Plan(r.need)
	r.planned, r.kind, r.op.Counted = true, plan.Signal, plan.Counted
	r.mayWait = plan.MayWait && r.need.NoWait && !r.byCourier
	r.op.Scope, r.op.Timed, r.op.Lazy = r.need.Scope, r.need.Timed, r.need.Lazy
}

func (r *request) lacksSignal() bool { return r.signal == nil && r.kind != nil }

// takeSignal gives the request a signal from the pool, or a new one. It needs the guard.
func (s *Stream) takeSignal(r *request) error {
	sig, err := s.device.signals.take(r.kind, s.scavenger(r))
	if err == nil {
		r.equip(sig)
	}
	return err
}

// scavenger is the stream among whose finished markers r may look for a signal, or nil. That runs Hooks.Timed, which should hold no lock.
func (s *Stream) scavenger(r *request) *Stream {
	if r.held && s.device.hooks.Timed != nil {
		return nil
	}
	return s
}

// equip gives the request a signal that has the window's reference.
func (r *request) equip(sig *signal) {
	r.signal, r.op.Signal, sig.Value.timed = sig, sig.Value.native, r.need.Timed
	if r.keepSignal {
		sig.Value.refs.Inc()
	}
}

// unequip takes the plan and the signal from a request that has failed. If that got a number, the stream keeps the signal.
func (s *Stream) unequip(r *request, seq uint64) {
	sig := r.signal
	r.planned, r.signal, r.op.Signal = false, nil, nil
	if sig == nil {
		return
	}
	if seq == 0 {
		s.device.signals.release(sig)
	}
	if r.keepSignal {
		s.device.signals.release(sig)
	}
}

// vet decides whether the op may take the next number under this order.
func (s *Stream) vet(r *request, word order) error {
	switch {
	case word&orderClosed != 0 && !r.need.Last:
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
