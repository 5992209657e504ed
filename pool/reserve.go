package pool

// This file submits to rings, with no lock: reserve, number, write.

import (
	"errors"
	"runtime"

	"github.com/tidemark/tidemark/internal/pace"
	"github.com/tidemark/tidemark/ring"
)

// number gives the reservation [place, end) the next number, unless the order
// has one of the forbidden bits or lacks a required one. It succeeds only if the
// reservation reaches the floor, which every marker and lazy mark raises. So
// sequence order is ring order, and a lazy mark's marker lies after its work.
// Otherwise it cancels the reservation and returns zero.
func (s *Stream) number(place, end uint64, claim claim) uint64 {
	for {
		word, issued := s.head()
		floor := place
		if !word.endsAt(place) {
			floor = ring.AtMost(s.reserver.Position(), word.floor(), floorBits)
		}
		if floor > end || word&claim.forbidden != 0 || ^word&claim.required != 0 || claim.tracked && !s.window.Vacant(issued+1) {
			s.reserver.Cancel(place, end)
			return 0
		}
		released := claim.scope
		if claim.bare && floor == place && word&orderOwed == 0 {
			released = max(released, word.scope()) // nothing has run since the last release
		}
		if s.swapOrder(word, newOrder(issued+1, end, released)|word&orderClosed) {
			return issued + 1
		}
	}
}

// A claim is what a reservation asks of the order word.
type claim struct {
	forbidden, required order
	scope               Scope
	bare                bool // it neither waits nor works
	tracked             bool // it needs a slot of the window
}

func newClaim(scope Scope, bare, tracked bool) claim {
	if scope == ScopeSystem {
		return claim{forbidden: orderClosed, scope: scope, bare: bare, tracked: tracked}
	}
	return claim{forbidden: orderClosed | orderOwed, scope: scope, bare: bare, tracked: tracked}
}

// submitOne is the short way for a marker of one packet, which may run a call.
// It returns zero, having sent nothing, whenever the general way is needed. If
// the marker is timed, the caller must release the stamp.
func (s *Stream) submitOne(scope Scope, timed bool, call func()) (seq uint64, stamp *signal, err error) {
	kind := s.plainKind
	if timed {
		kind = s.timedKind
	}
	if !s.onePacket || kind != nil && s.counter != nil || !s.guard.enter() {
		return 0, nil, nil
	}
	defer s.guard.leave()
	word, issued := s.head()
	if word&orderClosed != 0 || call != nil && word&orderOwed != 0 || s.failed() || issued >= s.progress()+uint64(s.device.limits.PendingMarks) {
		return 0, nil, nil
	}
	var sig *signal
	if kind != nil {
		if !s.window.Vacant(issued + 1) {
			return 0, nil, nil
		}
		if sig, err = s.device.signals.take(kind, s); err != nil {
			return 0, nil, err
		}
	}
	place, ok := s.reserver.ReserveOne()
	if ok {
		seq = s.number(place, place+1, newClaim(scope, call == nil, sig != nil))
	}
	if seq == 0 {
		s.device.signals.release(sig)
		return 0, nil, nil
	}
	var native NativeSignal
	if sig != nil {
		native, sig.Value.timed = sig.Value.native, timed
		if timed {
			sig.Value.refs.Inc()
			stamp = sig
		}
		s.track(seq, sig, false)
	}
	s.reserver.SubmitOne(place, call, native, scope)
	if !s.traits.Interrupts {
		s.device.keeper.kick()
	}
	return seq, stamp, nil
}

func (s *Stream) submitToRing(r *request) (seq uint64, err error) {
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
func (s *Stream) persist(r *request) (seq uint64, err error) {
	for again := true; again; again, err = s.conclude(r, seq, err) {
		seq, err = s.reserve(r)
	}
	return seq, err
}

// reserve tries once, and sleeps only for the user's lock.
func (s *Stream) reserve(r *request) (uint64, error) {
	if err := s.admit(r); err != nil {
		return 0, err
	}
	if s.plan(r); r.lacksSignal() {
		if err := s.takeSignal(r); err != nil {
			return 0, err
		}
	}
	if lock := s.config.lock; lock != nil && !r.held {
		if !acquire(lock, r.need.NoWait) {
			return 0, errNoRoom
		}
		defer lock.Unlock()
	}
	sig := r.signal
	if err := s.vet(r, order(s.order.Load())); err != nil {
		return 0, err
	}
	if sig != nil && !s.windowHasRoom() {
		return 0, errNoRoom
	}
	place, end, ok := s.reserver.Reserve(r.op)
	if !ok {
		return 0, errNoRoom
	}
	r.end = end
	claim := newClaim(r.op.Scope, r.bare(), sig != nil)
	if r.need.Last {
		claim.forbidden &^= orderClosed
	}
	if r.ifOwed {
		claim.required = orderOwed
	}
	if r.op.Place, r.op.Seq = place, s.number(place, end, claim); r.op.Seq == 0 {
		return 0, errRetry
	}
	if sig != nil {
		s.track(r.op.Seq, sig, r.op.Counted)
	}
	err := s.queue.Submit(r.op)
	if r.waits != nil {
		s.keepWaits(r)
	}
	if err != nil {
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
	s.recycle(fewQuestions)
	return s.window.Vacant(issued + 1)
}

// submitWhenRoom sleeps until a full ring takes the op, or the stream ends.
// One submitter looks for room while the others queue behind it.
func (s *Stream) submitWhenRoom(r *request) (uint64, error) {
	if runtime.Gosched(); !r.held {
		s.submitMu.Lock()
		defer s.submitMu.Unlock()
	}
	s.roomWanted.Store(true)
	defer s.roomWanted.Store(false)
	for nap := (pace.Backoff{}); ; {
		if seq, err := s.persist(r); !errors.Is(err, errNoRoom) {
			return seq, err
		}
		s.sleepForRoom(r, &nap)
	}
}

// sleepForRoom holds no lock of the user's, who may need it to let the ring move.
func (s *Stream) sleepForRoom(r *request, nap *pace.Backoff) {
	if users := s.config.lock; users != nil && r.held {
		users.Unlock()
		defer users.Lock()
	}
	if _, issued := s.head(); s.traits.Interrupts && s.window.Vacant(issued+1) && s.ringBusy(issued) {
		<-s.room
		return
	}
	s.device.keeper.doubt()
	nap.Sleep()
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
