package pool

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/tidemark/tidemark/internal/pace"
)

// Close waits for the stream's work, then frees it. A borrowed queue stays the
// caller's. Later submissions get ErrClosed, and closing twice does nothing.
// The error is that of freeing; marks tell how the work went.
func (s *Stream) Close() (err error) {
	if s.missing() {
		return nil
	}
	s.closeOnce.Do(func() {
		err = s.close()
		close(s.freed)
	})
	return err
}

// refuseWork sets the closed bit.
func (s *Stream) refuseWork() {
	for word := order(s.order.Load()); word&orderClosed == 0; word = order(s.order.Load()) {
		s.swapOrder(word, word|orderClosed)
	}
	s.announceRoom()
}

func (s *Stream) close() error {
	d := s.device
	s.refuseWork()
	last, markerErr := s.sendLastMarker()
	_ = s.mark(last, 0).wait(context.Background()) // a failure is the marks' to report
	s.awaitCall()
	s.fail(ErrClosed)
	// The queue of a failed stream still runs, and names our signals until it
	// has drained. Whoever sealed the stream forces its gates.
	for nap := (pace.Backoff{}); s.progress() < last && d.Err() == nil; nap.Sleep() {
		s.observe(last)
	}
	defer d.removeStream(s)
	s.openLeftGates()
	if !s.guard.shut(d) || !d.outwait(s.submitMu.TryLock) {
		d.stuck.Store(true)
		return nil
	}
	s.submitMu.Unlock()
	lost := d.Err() != nil
	if !lost {
		s.reap()
		s.retireOrphans(math.MaxUint64)
		s.window.Resize(1) // marks keep a closed stream reachable
	}
	s.holdsMu.Lock()
	s.dropCapturesLocked()
	s.awaits = nil
	s.holdsMu.Unlock()
	err := s.queue.Close(lost)
	if lost {
		return nil
	}
	d.signals.release(s.counter)
	return errors.Join(markerErr, d.driverError(err))
}

// openLeftGates keeps a queue that outlives its stream from standing at a gate
// for ever: one after the last marker, or that of a call on a lost device.
func (s *Stream) openLeftGates() {
	s.forceGates()
	for _, g := range s.shutGates() {
		if g.role == callGate {
			g.open()
		}
	}
}

// sendLastMarker covers the caller's native work and any lazy marks, where a
// marker may be sent from here. It returns the last number in the queue.
func (s *Stream) sendLastMarker() (last uint64, err error) {
	word, issued := s.head()
	covered := false
	if s.reserver != nil {
		position, _ := s.position()
		covered = word&orderOwed == 0 && word.endsAt(position) && (issued == 0 || word.scope() == ScopeSystem)
	}
	if userIsAway := s.traits.CallerOnly && s.device.closed.Load(); !covered && !userIsAway {
		_, err = s.submit(&request{need: Need{Scope: ScopeSystem, Last: true}})
		if errors.Is(err, ErrCaptured) || s.traits.ThreadBound {
			err = nil // no marker can go there now, and none of ours is in the graph
		}
	}
	if s.reserver == nil && s.device.Err() == nil {
		s.submitMu.Lock() // a submission that came before the close may be in its call
		defer s.submitMu.Unlock()
	}
	_, issued = s.head()
	return min(issued, s.sent.Load()), err
}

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
	errs = append(errs, d.signals.close(lost), d.adapter.Close(lost))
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
