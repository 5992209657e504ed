package pool

import (
	"context"
	"errors"

	"github.com/tidemark/tidemark/internal/pace"
)

// Close waits for the stream's work, then frees it. A borrowed queue stays the
// caller's. An own one takes with it the streams that borrow it. Later
// submissions get ErrClosed, and closing twice does nothing.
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
	s.forgetDeserters() // the last marker follows their work
	last, markerErr := s.sendLastMarker()
	s.mute.Store(true)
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
		s.desert()
		return nil
	}
	s.submitMu.Unlock()
	lost := d.Err() != nil
	if lost {
		s.desert()
	} else {
		s.reap()
		s.window.Resize(1) // marks keep a closed stream reachable
	}
	s.holdsMu.Lock()
	if !lost {
		s.leaveHoldsLocked()
	}
	s.dropCapturesLocked()
	s.awaits = nil
	s.holdsMu.Unlock()
	err := s.closeQueue()
	if lost {
		return nil
	}
	d.signals.release(s.counter)
	return errors.Join(markerErr, err)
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
		covered = word.covers(position, ScopeSystem) || issued == 0 && word.covers(position, ScopeNone)
	}
	if userIsAway := s.traits.CallerOnly && s.device.closed.Load(); !covered && !userIsAway {
		marker := Need{Scope: ScopeSystem, Last: true}
		if _, err = s.submit(&request{need: marker}); err != nil {
			_, _ = s.submit(&request{need: marker}) // only a later marker frees the signal of one that failed
		}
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
