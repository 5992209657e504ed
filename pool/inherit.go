package pool

// On a driver's queue, a signal usually goes straight from a finished marker to a new one.

import "cmp"

// signalAtHand returns a signal with one reference that needs no question and
// no making, or errNoSignal. It runs under the stream's lock.
func (s *Stream) signalAtHand(kind *SignalKind) (sig *signal, err error) {
	m := &s.device.signals
	if sig = s.inherit(kind); sig != nil {
		if err := sig.Value.native.Reset(); err != nil {
			m.release(sig) // only a signal without references may be destroyed
			return nil, s.device.driverError(err)
		}
		return sig, nil
	}
	if sig, err = m.reuse(kind); sig == nil {
		return nil, cmp.Or(err, errNoSignal)
	}
	sig.Value.refs.Store(1)
	return sig, nil
}

// inherit takes over the signal of the oldest finished marker, with the window's
// reference, if that is its only one. Whoever retains it later was misled by a
// stale index, and finds that out as if it had been through its pool.
func (s *Stream) inherit(kind *SignalKind) *signal {
	d := s.device
	if !s.bequeaths(kind) {
		return nil
	}
	finished := min(s.progress(), s.sent.Load())
	for s.bequeathed = max(s.bequeathed, finished-min(finished, uint64(s.window.Size()))); s.bequeathed < finished; {
		s.bequeathed++
		sig := d.signals.slab.At(s.window.Take(s.bequeathed))
		if sig == nil {
			continue
		}
		if sig.Value.kind == kind && sig.Value.refs.Load() == 1 {
			s.inherited.Inc()
			return sig
		}
		d.signals.release(sig)
	}
	return nil
}

// bequeaths reports whether signals of a kind pass from marker to marker. A hook
// on their retirement must not run under the lock.
func (s *Stream) bequeaths(kind *SignalKind) bool {
	return !kind.SlowReset && s.device.hooks.Timed == nil
}
