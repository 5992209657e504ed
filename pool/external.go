package pool

// This file has the records and waits that become nodes of a graph.

import "fmt"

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
