package pool

import (
	"errors"

	"go.uber.org/atomic"
)

// An anchor is a native event that someone else signals: a graph, with each
// replay, or another library. Its state can go back from done to pending, so
// only the driver knows it.
//
// Its timeline counts the questions put to the driver, and an answer of done
// advances it. A mark one past the count is thus done once the event was seen
// done after the mark was taken, and waiters share the watcher's questions.
type anchor struct {
	idleSource
	line      timeline
	native    NativeSignal
	kind      *SignalKind
	signal    *signal // nil for another library's event
	asked     atomic.Uint64
	waitedFor atomic.Uint64 // the highest number that a wait has polled for
	// heir stands for the state that the native event had when its Event was recorded anew.
	heir atomic.Pointer[Mark]
}

// standing is the number by which an event points to its anchor. No count reaches it.
const standing = 1 << 62

func newAnchor(d *Device, native NativeSignal, kind *SignalKind, sig *signal) *anchor {
	a := &anchor{native: native, kind: kind, signal: sig}
	a.line.source, a.line.device, a.line.watcher = a, d, a.line.watch
	return a
}

func (m Mark) anchor() *anchor {
	if m.seq() != standing {
		return nil
	}
	return m.line.source.(*anchor)
}

// current returns a mark of the anchor's present state if m points to one, and else m.
func (m Mark) current() Mark {
	if a := m.anchor(); a != nil {
		return a.line.mark(a.asked.Load()+1, 0)
	}
	return m
}

func (a *anchor) mark() Mark { return a.line.mark(standing, 0) }

func (a *anchor) poll(seq uint64, why intent) error {
	if why == waiting {
		raise(&a.waitedFor, seq)
	}
	d := a.line.device
	if d.ending() != nil || !d.guard.enter() {
		a.line.seal(d.refusal())
		return nil
	}
	defer d.guard.leave()
	question := a.asked.Inc()
	done, err := a.native.Done()
	if heir := a.heir.Load(); heir != nil { // read last: it is set before the native event changes
		if done, err = heir.knownDone(), nil; !done {
			done, err = heir.poll(why)
		}
	}
	switch cause := d.ending(); {
	case cause != nil:
		a.line.seal(cause) // it may have been let through by a forced gate
	case done && err == nil:
		a.line.advance(question)
	default:
		d.keeper.doubt()
	}
	// The event may be another library's, so an error says nothing of the device unless it says so.
	if err = d.driverError(err); err != nil && a.line.wanted.Load() != 0 && !errors.Is(err, ErrCaptured) {
		a.line.seal(err)
	}
	return err
}

func (a *anchor) block(s *Stream) error {
	if err := s.refusal(); err != nil {
		return err
	}
	now := []Mark{a.mark().current()}
	if s.device != a.line.device || !a.kind.Snapshot || s.traits.Synchronous || s.reserver != nil {
		return s.Await(now...)
	}
	s.traceAwait(now)
	if err := s.flushQueue(); err != nil {
		return err
	}
	err := s.submitAside(Op{Waits: []Dependency{{Signal: a.native}}}, 0)
	if errors.Is(err, ErrCaptured) && allDone(now) {
		return nil
	}
	return err
}
