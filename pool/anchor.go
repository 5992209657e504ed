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
	line   timeline
	device *Device
	native NativeSignal
	kind   *SignalKind
	signal *signal // nil for another library's event
	asked  atomic.Uint64
}

// standing is the number by which an event points to its anchor. No count reaches it.
const standing = 1 << 62

func newAnchor(d *Device, native NativeSignal, kind *SignalKind, sig *signal) *anchor {
	a := &anchor{device: d, native: native, kind: kind, signal: sig}
	a.line.source, a.line.watcher = a, a.line.watch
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

func (a *anchor) poll(uint64, intent) error {
	err := a.device.enter()
	if err != nil {
		a.line.seal(err)
		return nil
	}
	defer a.device.guard.leave()
	question := a.asked.Inc()
	done, err := a.native.Done()
	if cause := a.device.ending(); cause != nil {
		a.line.seal(cause) // it may have been let through by a forced gate
	} else if done && err == nil {
		a.line.advance(question)
	}
	// The event may be another library's, so an error says nothing of the device unless it says so.
	if err = a.device.driverError(err); err != nil && a.line.wanted.Load() != 0 && !errors.Is(err, ErrCaptured) {
		a.line.seal(err)
	}
	return err
}

func (a *anchor) block(s *Stream) error {
	if err := s.refusal(); err != nil {
		return err
	}
	if s.device != a.device || !a.kind.Snapshot || s.traits.Synchronous || s.reserver != nil {
		return s.Await(a.mark().current())
	}
	if err := s.flush(false); err != nil {
		return err
	}
	err := s.submitAside(Op{Waits: []Dependency{{Signal: a.native}}}, 0)
	if errors.Is(err, ErrCaptured) && allDone([]Mark{a.mark().current()}) {
		return nil
	}
	return err
}

// follow records the native event where its Event was just recorded, for the graphs that wait on it.
func (a *anchor) follow(s *Stream) error { return s.submitAside(Op{Signal: a.native}, 0) }
