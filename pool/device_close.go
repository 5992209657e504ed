package pool

import (
	"errors"
	"math"
	"slices"
	"sync"
	"time"
)

// Close drains the device's streams, then frees every native object and ends
// its goroutines. If a gate is still shut, the marks still pending fail with
// ErrClosed before it is forced. After a fault it does not wait, and keeps only
// what the hardware may still write. Closing twice does nothing.
func (d *Device) Close() (err error) {
	if d.missing() {
		return nil
	}
	d.closeOnce.Do(func() {
		err = d.close()
		close(d.freed)
	})
	return err
}

func (d *Device) close() error {
	d.closed.Store(true)
	errs := d.closeStreams()
	defer d.keeper.timer.Stop()
	d.closeOutsiders()
	if !d.guard.shut(d) || d.stuck.Load() {
		return nil // a call is stuck in the lost driver, and may use anything
	}
	lost := d.Err() != nil
	if !lost {
		d.freezeStamps()
	}
	inFlight := lost || d.stranded.Load()
	errs = append(errs, d.signals.close(inFlight), d.adapter.Close(inFlight))
	if lost {
		return nil // a lost driver fails every call, and Err has the cause
	}
	return errors.Join(errs...)
}

// closeGrace is how long a close that has met a shut gate waits for the work that is not behind one.
const closeGrace = 200 * time.Millisecond

func (d *Device) closeStreams() []error {
	streams := d.openStreams()
	errs := make([]error, len(streams))
	var closing sync.WaitGroup
	for _, s := range streams {
		s.refuseWork()
	}
	for i, s := range streams {
		closing.Go(func() { errs[i] = s.Close() })
	}
	var gatedSince time.Time
	for _, s := range streams {
		for pause := 50 * time.Microsecond; d.Err() == nil && !s.freedWithin(pause); pause = min(2*pause, keeperPeriod) {
			if !d.gated(gateSearch{}) {
				gatedSince = time.Time{}
				continue
			}
			if gatedSince.IsZero() {
				gatedSince = time.Now()
			}
			if d.drainedToGates() || time.Since(gatedSince) > closeGrace {
				d.abort(ErrClosed)
			}
		}
	}
	return d.awaitClosed(streams, &closing, errs)
}

// awaitClosed waits for the streams' closes, but not for one that is stuck in a lost driver.
func (d *Device) awaitClosed(streams []*Stream, closing *sync.WaitGroup, errs []error) []error {
	deadline := time.Now().Add(2 * lostPatience)
	for _, s := range streams {
		if !s.freedWithin(time.Until(deadline)) {
			d.stuck.Store(true)
			return nil
		}
	}
	closing.Wait()
	return errs
}

// freedWithin waits for the stream's close, for at most limit.
func (s *Stream) freedWithin(limit time.Duration) bool {
	select {
	case <-s.freed:
		return true
	default:
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-s.freed:
		return true
	case <-timer.C:
		return false
	}
}

// drainedToGates reports whether every open stream stands at a gate.
func (d *Device) drainedToGates() bool {
	for _, s := range d.openStreams() {
		gates := s.shutGates()
		if len(gates) == 0 || gates[0].role > relayGate {
			return false
		}
		if s.observe(gates[0].after); s.progress() < gates[0].after {
			return false
		}
	}
	return true
}

// A gateSearch looks for a shut gate that work depends on and only a user can
// open. It holds how far each stream has been searched.
type gateSearch map[*Stream]uint64

// gated reports whether any of the device's work may stand behind such a gate.
func (d *Device) gated(search gateSearch) bool {
	return slices.ContainsFunc(d.openStreams(), func(s *Stream) bool { return search.before(s, math.MaxUint64) })
}

func (search gateSearch) behind(m Mark) bool {
	if done, err := m.Query(); done || err != nil {
		return false
	}
	return m.Stream() == nil || search.before(m.Stream(), m.seq()) // nothing is known of an outside event
}

// before counts any gate of a twin, since twins' numbers cannot be compared.
func (search gateSearch) before(s *Stream, seq uint64) bool {
	return search.within(s, seq) ||
		slices.ContainsFunc(s.openTwins(), func(twin *Stream) bool { return search.within(twin, math.MaxUint64) })
}

func (search gateSearch) within(s *Stream, seq uint64) bool {
	if search[s] >= seq {
		return false
	}
	search[s] = seq
	for _, g := range s.shutGates() {
		if g.after < seq && (g.role == userGate || g.role == relayGate && search.behind(g.awaited)) {
			return true
		}
	}
	awaits, complete := s.remembered()
	if !complete {
		return s.device.gated(search)
	}
	return slices.ContainsFunc(awaits, func(a awaited) bool { return a.after < seq && search.behind(a.mark) })
}
