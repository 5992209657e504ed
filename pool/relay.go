package pool

import "context"

// relay waits for a mark through the host, which opens a gate when it is done.
// If it fails, the stream is sealed at this point before the gate is forced.
func (s *Stream) relay(m Mark) error {
	if done, _ := m.Query(); done {
		return nil
	}
	if !s.canRelay() && !m.line.sealed() {
		return s.device.unsupported("a stream's wait through the host")
	}
	if err := s.refuseCapture("a wait for work outside the capture"); err != nil {
		return err
	}
	// Counted first, so that no mark which the seal may fail is awaited natively.
	s.relays.Inc()
	before, stamp, err := s.record(uncaptured)
	s.device.signals.release(stamp)
	if err == nil && (s.traits.Synchronous || !s.canRelay()) {
		return s.relayNow(m, before)
	}
	g := &gate{stream: s, role: relayGate, awaited: m}
	if err == nil {
		_, err = s.shut(g, &request{need: Need{Holding: true}})
	}
	if err != nil {
		s.relays.Dec()
		return err
	}
	g.onForce(m.AfterFunc(func(err error) {
		if err == nil {
			s.relays.Dec()
			g.open()
			return
		}
		before.AfterFunc(func(error) {
			s.fail(err)
			s.forceGates()
		})
	}))
	_, err = m.line.outcome(m.seq())
	return err
}

func (s *Stream) canRelay() bool { return s.traits.Synchronous || s.device.traits.Gate != nil }

func (s *Stream) relayNow(m, before Mark) error {
	_, err := waitMany(context.Background(), []Mark{m, s.mark(standing-1, 0)}, 1) // the second ends with the stream
	if _, failure := m.line.outcome(m.seq()); failure != nil {
		_ = before.wait(context.Background()) // whatever its outcome, it is settled before the seal
		s.fail(failure)
		return failure
	}
	s.relays.Dec()
	return err
}
