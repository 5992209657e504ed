package pool

import "context"

// Sync waits for all work submitted so far. It sends a marker unless the ring, or
// the driver, shows that no work is left after the last one. Where lazy marks are
// exact, that marker waits for room as any submission does, and ctx cannot end that.
func (s *Stream) Sync(ctx context.Context) error {
	if err := s.refusal(); err != nil {
		return err
	}
	last, idle, err := s.rests()
	switch {
	case err != nil:
		return err
	case idle:
		return last.Wait(ctx) // for the hook
	}
	return s.LazyMark().Wait(ctx)
}

// rests refuses a capture, and reports whether the stream has nothing left to do. It asks
// the queue only if every mark is known done, so the answer need not move the watermark.
func (s *Stream) rests() (last Mark, idle bool, err error) {
	locked := s.idler != nil && s.takeLocks(true)
	if locked {
		defer s.dropLocks()
	}
	if err := s.refuseCapture("Sync"); err != nil || !locked {
		return Mark{}, false, err
	}
	word, issued := s.head()
	released := issued == 0 || word.scope() == ScopeSystem && (s.watermark() >= issued || s.look() >= issued)
	if word&(orderOwed|orderClosed) != 0 || !released {
		return Mark{}, false, nil
	}
	idle, err = s.idler.Idle()
	// A fault may have stopped the work, or forced a gate that it stood behind.
	return s.mark(issued, 0), idle && !s.failed(), s.device.driverError(err)
}
