package pool

import "github.com/tidemark/tidemark/internal/pace"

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
	if err := s.flushTwins(); err != nil {
		return err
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
	marker := s.device.forced.need()
	marker.Handover = true
	if s.traits.Synchronous {
		return s.callNow(marker, fn)
	}
	g, _, err := s.shutAfterMarker(callGate, marker, Need{Holding: true})
	if err == nil {
		s.runAfter(g.after, fn, g.open)
	}
	return err
}

// callNow makes the caller wait in the place of a queue that cannot stand at a gate.
func (s *Stream) callNow(marker Need, fn func()) error {
	s.callMu.Lock()
	defer s.callMu.Unlock()
	seq, err := s.submit(&request{need: marker})
	if err == nil {
		returned := make(chan struct{})
		s.runAfter(seq, fn, func() { close(returned) })
		<-returned
	}
	return err
}

// awaitCall is for a close: no marker stands behind the call of a synchronous queue.
func (s *Stream) awaitCall() {
	for nap := (pace.Backoff{}); s.device.Err() == nil; nap.Sleep() {
		if s.callMu.TryLock() {
			s.callMu.Unlock()
			return
		}
	}
}

func (s *Stream) runAfter(seq uint64, fn, finish func()) {
	s.mark(seq, 0).AfterFunc(func(error) {
		defer finish()
		Host{s}.Run(fn)
	})
}

// shutAfterMarker sends a marker and a gate with no work between them, so that
// what the host does meanwhile overlaps none of the stream's work. The locks keep
// no producer out of a ring that has room, so there a pair that was parted is sent again.
func (s *Stream) shutAfterMarker(role gateRole, marker, wait Need) (*gate, uint64, error) {
	if err := s.refusal(); err != nil {
		return nil, 0, err
	}
	if err := s.flushTwins(); err != nil {
		return nil, 0, err
	}
	s.holdQueue()
	defer s.dropLocks()
	for {
		first, second := request{need: marker, held: true, keepSignal: role == workGate}, request{need: wait, held: true}
		if _, err := s.submit(&first); err != nil {
			return nil, 0, err
		}
		g := &gate{stream: s, role: role}
		if first.keepSignal {
			g.outlasts = first.signal
		}
		seq, err := s.shut(g, &second)
		s.device.signals.release(g.outlasts)
		if err != nil || second.op.Place == first.end {
			return g, seq, err
		}
		g.open()
	}
}
