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

func (e Event) recordExternal(s *Stream) (Mark, error) {
	id, err := e.externalCapture(s)
	if err != nil {
		return Mark{}, err
	}
	g, err := e.addNode(s, id, false)
	if err != nil {
		return Mark{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.publishExternal(e)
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
	}
	if a != nil {
		return s.submitAside(externalWait(a.native), id)
	}
	if latest.mark.captured() != nil { // no replay signals it, so only an edge can wait for it
		if err := s.Await(latest.mark); err != nil {
			return err
		}
	}
	_, err = e.addNode(s, id, true)
	return err
}

func externalWait(native NativeSignal) Op {
	return Op{Waits: []Dependency{{Signal: native}}, External: true}
}
