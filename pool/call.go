package pool

// Call runs fn on a goroutine, in stream order: after all earlier work, and
// before any later work. If the stream fails first, fn never runs.
func (s *Stream) Call(fn func()) error {
	switch {
	case s.missing():
		return errNilStream
	case fn == nil:
		return errNilFunc
	case !s.traits.RunsCalls:
		return s.callBehindGate(fn)
	}
	if seq, _, err := s.submitOne(ScopeSystem, false, fn); seq != 0 || err != nil {
		return err
	}
	if err := s.flush(false); err != nil {
		return err
	}
	request := request{op: Op{Call: fn}, need: Need{Scope: ScopeSystem}}
	_, err := s.submit(&request)
	return err
}

func (s *Stream) callBehindGate(fn func()) error {
	if err := s.refuseCapture("Call"); err != nil {
		return err
	}
	s.callMu.Lock()
	before, stamp, err := s.record(handover | uncaptured)
	s.device.signals.release(stamp)
	var finish func()
	switch {
	case err != nil:
		s.callMu.Unlock()
		return err
	case s.traits.Synchronous:
		returned := make(chan struct{})
		finish = func() { close(returned) }
		defer s.callMu.Unlock()
		defer func() { <-returned }()
	default:
		g := &gate{stream: s, role: callGate}
		_, err = s.shut(g, Need{Holding: true})
		s.callMu.Unlock()
		if finish = g.open; err != nil {
			return err
		}
	}
	before.AfterFunc(func(error) {
		defer finish()
		Host{s}.Run(fn)
	})
	return nil
}
