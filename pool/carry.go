package pool

import (
	"errors"
	"sync"
)

// A loanScratch is heap memory to lend, since whatever a callback sees escapes.
type loanScratch struct {
	packet [64]byte
	waits  [1]uintptr
}

var loanScratches = sync.Pool{New: func() any { return new(loanScratch) }}

// Carry puts one submission of the caller's into the stream, after the given
// marks, and returns a mark that rides on it at no further cost. It takes a
// scope and Blocking. What work does depends on the device:
//
//   - On an AQL queue it fills Loan.Packet, which is then sent with the barrier
//     bit, the mark's scope and its completion signal, which work leaves zero.
//   - On a driver's queue it makes one append, which waits for Loan.Waits and
//     signals Loan.Signal, if those are set. It runs under the stream's lock,
//     and the caller's if there is one, so it must not use any Stream of this queue.
//
// If work returns an error, it must have submitted nothing.
func (s *Stream) Carry(work func(Loan) error, flags Flags, after ...Mark) (Mark, error) {
	if err := s.checkLoan("Carry", work, flags, false); err != nil {
		return s.failedMark(err), err
	}
	s.handOut() // now, since work asks for Native under the lock
	s.traceAwait(after)
	seq, err := s.carry(work, flags|s.device.forced, after)
	return s.lentMark(seq, flags, err)
}

func (s *Stream) checkLoan(call string, work func(Loan) error, flags Flags, needsRing bool) error {
	switch {
	case s.missing():
		return errNilStream
	case work == nil:
		return errNilFunc
	case !s.traits.Carries || needsRing && s.reserver == nil:
		return s.device.unsupported(call)
	}
	if err := flags.check(call, markFlags); err != nil {
		return err
	}
	return s.refusal()
}

func (s *Stream) lentMark(seq uint64, flags Flags, err error) (Mark, error) {
	if err != nil {
		return s.failedMark(err), err
	}
	mark := s.mark(seq, flags)
	if hook := s.device.hooks.Record; hook != nil {
		hook(Event{}, mark)
	}
	return mark, nil
}

func (s *Stream) carry(work func(Loan) error, flags Flags, after []Mark) (uint64, error) {
	request := request{op: Op{Work: work}, need: flags.need()}
	if s.reserver != nil {
		scratch := loanScratches.Get().(*loanScratch)
		defer loanScratches.Put(scratch)
		clear(scratch.packet[:])
		if err := work(Loan{Packet: &scratch.packet}); err != nil {
			return 0, err
		}
		if err := s.reserver.CheckPacket(&scratch.packet); err != nil {
			return 0, err
		}
		request.op = Op{Packet: &scratch.packet}
	}
	if len(after) > 0 {
		list := waitLists.Get().(*waitList)
		defer list.free(s.device)
		if err := s.gather(list, after); err != nil {
			return 0, err
		}
		if list.length > 0 {
			if err := s.beginWaits(list, &request); err != nil {
				return 0, err
			}
		}
	}
	return s.submit(&request)
}

// Offload puts into stream order a submission that runs outside the queue, such
// as an asynchronous copy on an AQL device. It is to begin when Loan.Waits are
// met, which covers the stream's earlier work and the given marks, and to
// complete Loan.Signal. The returned mark, and all later work, wait for that.
//
// If work returns an error, it must have submitted nothing. If it panics, the device fails.
func (s *Stream) Offload(work func(Loan) error, flags Flags, after ...Mark) (Mark, error) {
	err := s.checkLoan("Offload", work, flags, true)
	if err == nil {
		err = s.Await(after...)
	}
	var seq uint64
	if err == nil {
		seq, err = s.offload(work, flags|s.device.forced)
	}
	return s.lentMark(seq, flags, err)
}

func (s *Stream) offload(work func(Loan) error, flags Flags) (uint64, error) {
	if !s.guard.enter() {
		return 0, s.refusal()
	}
	defer s.guard.leave()
	g, seq, err := s.shutAfterMarker(workGate, Need{Scope: ScopeSystem, Native: true}, flags.need())
	if err != nil {
		return 0, err
	}
	scratch := loanScratches.Get().(*loanScratch)
	defer loanScratches.Put(scratch)
	scratch.waits[0] = g.outlasts.Value.native.Handle()
	returned := false
	defer func() {
		if !returned {
			s.device.Fail(errOffloadPanicked)
		}
	}()
	err = work(Loan{Signal: g.signal.Value.native.Handle(), Waits: scratch.waits[:]})
	if returned = true; err != nil {
		g.open()
		return 0, err
	}
	g.forget()
	return seq, nil
}

var errOffloadPanicked = errors.New("the work of an Offload panicked, and may or may not have been submitted")
