package pool

import (
	"errors"
	"fmt"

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

// externalCapture returns the capture that an External call on s belongs to.
func (e Event) externalCapture(s *Stream) (uint64, error) {
	if s.capturer == nil || e.flags()&indirect != 0 {
		return 0, fmt.Errorf("%w: External: %w", ErrInvalidFlags, s.device.unsupported("graph capture of this event"))
	}
	id, err := s.capture()
	if err == nil && id == 0 {
		err = fmt.Errorf("%w: External on %v, which is not being captured", ErrInvalidFlags, s)
	}
	return id, err
}

// anchored returns the event's anchor, made on first use. Its signal keeps a
// reference until the device closes, since a graph may be replayed at any time.
func (e Event) anchored(s *Stream) (*anchor, error) {
	d := s.device
	d.attachMu.Lock()
	defer d.attachMu.Unlock()
	latest, err := e.latest()
	if err != nil {
		return nil, err
	}
	if a := e.attached(); a != nil {
		return a.anchor, nil
	}
	sig, err := s.takeNative(e.flags().need())
	if err != nil {
		return nil, err
	}
	a := newAnchor(d, sig.Value.native, sig.Value.kind, sig)
	if err := a.catchUp(latest.mark); err != nil {
		d.signals.release(sig)
		return nil, err
	}
	e.slot.Value.attachment.Store(&attachment{generation: e.generation(), anchor: a})
	return a, nil
}

// catchUp makes a new anchor stand for the recording that its event already
// has. A pooled signal may last have been recorded into a graph, so this is
// done for a finished recording too. The caller holds attachMu.
func (a *anchor) catchUp(latest Mark) (err error) {
	d, done := a.device, true
	if latest.captured() == nil {
		if done, err = latest.Query(); err != nil {
			return err
		}
	}
	if d.side == nil {
		if d.side, err = d.NewStream(WithName("external events")); err != nil {
			return err
		}
	}
	side := d.side
	if !done { // the stream will wait, and may fail, so no other event can share it
		d.side = nil
		defer func() { go side.Close() }()
		if err := side.Await(latest); err != nil {
			return err
		}
	}
	return a.follow(side)
}

func (e Event) recordExternal(s *Stream, flags Flags) (Mark, error) {
	id, err := e.externalCapture(s)
	if err != nil {
		return Mark{}, err
	}
	a, err := e.anchored(s)
	if err != nil {
		return Mark{}, err
	}
	if err := s.submitAside(Op{Signal: a.native, External: true, Timed: flags&Timing != 0}, id); err != nil {
		return Mark{}, err
	}
	a.signal.Value.refs.Inc()
	return a.mark(), e.publish(a.mark(), a.signal, false)
}

func (e Event) blockExternal(s *Stream) error {
	if a := e.attached(); a != nil {
		if b, ok := a.delegate.(*binding); ok {
			bound, err := b.bind(s.device)
			if err != nil {
				return err
			}
			e = bound
		}
	}
	latest, err := e.latest()
	if err != nil {
		return err
	}
	a := latest.mark.anchor()
	if a != nil {
		e.key &^= uint64(indirect) // another library's event is an anchor already
	}
	id, err := e.externalCapture(s)
	switch {
	case err != nil:
		return err
	case e.slot.Value.device != s.device:
		return fmt.Errorf("%w: a graph on %v cannot wait for it", ErrWrongDevice, s)
	case a == nil:
		if a, err = e.anchored(s); err != nil {
			return err
		}
	}
	return s.submitAside(Op{Waits: []Dependency{{Signal: a.native}}, External: true}, id)
}
