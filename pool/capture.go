package pool

import (
	"errors"
	"fmt"
	"math"
)

// A capturePoint is the source of a mark that was recorded under graph capture.
// Its timeline is sealed with ErrCaptured from the start; only a stream in the
// same capture can use it, through its signal.
type capturePoint struct {
	idleSource
	stream  *Stream
	capture uint64
	after   uint64  // the stream's last number when it was recorded
	signal  *signal // under stream.holdsMu; nil once the capture has ended
}

var (
	errCapturedMark = fmt.Errorf("%w: it was recorded into a graph", ErrCaptured)
	errOtherCapture = fmt.Errorf("%w: it was recorded in another capture, or one that has ended", ErrCaptured)
	errNoCapture    = fmt.Errorf("%w: the stream's capture has ended", ErrCaptured)
)

const anyCapture = math.MaxUint64

func (m Mark) captured() *capturePoint {
	if m.line == nil {
		return nil
	}
	point, _ := m.line.source.(*capturePoint)
	return point
}

// captureSides returns nil twice for a queue that cannot be captured.
func captureSides(queue Queue) (Capturer, CaptureSensor) {
	capturer, ok := queue.(Capturer)
	if !ok {
		return nil, nil
	}
	if sensor, ok := queue.(CaptureSensor); ok {
		return capturer, sensor
	}
	return capturer, senseByID{capturer}
}

type senseByID struct{ Capturer }

func (s senseByID) Capturing() (bool, error) {
	id, err := s.Capture()
	return id != 0, err
}

// capture identifies the capture that the stream is part of, or returns zero.
// It is only for a user's call inside a capture: see [CaptureSensor].
func (s *Stream) capture() (uint64, error) {
	if s.capturer == nil {
		return 0, nil
	}
	if !s.guard.enter() {
		return 0, s.refusal()
	}
	defer s.guard.leave()
	id, err := s.capturer.Capture()
	return id, s.device.driverError(err)
}

func (s *Stream) refuseCapture(what string) error {
	if s.sensor == nil {
		return nil
	}
	if !s.guard.enter() {
		return s.refusal()
	}
	defer s.guard.leave()
	capturing, err := s.sensor.Capturing()
	if capturing {
		return fmt.Errorf("%w: %s on %v, which is being captured", ErrCaptured, what, s)
	}
	return s.device.driverError(err)
}

// takeNative takes a signal of the kind that this stream records natively.
func (s *Stream) takeNative(need Need) (*signal, error) {
	if !s.guard.enter() {
		return nil, s.refusal()
	}
	defer s.guard.leave()
	need.Native = true
	return s.device.signals.take(s.queue.Plan(need).Signal, s)
}

// enterCapture checks, under the stream's lock, that an op will fall into its capture.
func (s *Stream) enterCapture(r *request) error {
	id, err := s.capturer.Capture()
	switch {
	case err != nil:
		return s.device.driverError(err)
	case id == 0 && !r.joins:
		return errNoCapture
	case id == 0:
		return s.takeTurn(r)
	case r.inCapture == anyCapture:
		r.inCapture = id
	case id != r.inCapture:
		return errOtherCapture
	}
	return nil
}

func (s *Stream) recordCaptured() (Mark, error) {
	sig, err := s.takeNative(Need{Scope: ScopeSystem})
	if err != nil {
		return Mark{}, err
	}
	request := aside(Op{Signal: sig.Value.native}, anyCapture)
	if _, err := s.submit(&request); err != nil {
		s.device.signals.release(sig)
		return Mark{}, err
	}
	point := &capturePoint{stream: s, capture: request.inCapture, signal: sig}
	word, issued := s.head()
	if point.after = issued; word&orderOwed != 0 {
		point.after++
	}
	s.holdsMu.Lock()
	if len(s.captures) > 0 && s.captures[0].capture != point.capture {
		s.dropCapturesLocked()
	}
	if s.captures = append(s.captures, point); order(s.order.Load())&orderClosed != 0 {
		s.dropCapturesLocked() // the close may have been here
	}
	s.holdsMu.Unlock()
	s.device.keeper.kick()

	line := failedTimeline(s, errCapturedMark)
	line.source = point
	return line.mark(1, 0), nil
}

// awaitCaptured joins the point's capture, or adds an edge within it.
func (s *Stream) awaitCaptured(point *capturePoint) error {
	origin := point.stream
	if origin.device != s.device || s.capturer == nil {
		return errOtherCapture
	}
	origin.holdsMu.Lock()
	sig := point.signal
	if sig != nil {
		sig.Value.refs.Inc()
	}
	origin.holdsMu.Unlock()
	if sig == nil {
		return errOtherCapture
	}
	defer s.device.signals.release(sig)
	request := aside(Op{Waits: []Dependency{{Signal: sig.Value.native}}}, point.capture)
	if _, err := s.submit(&request); !errors.Is(err, errNoCapture) {
		return err
	}
	if id, err := origin.capture(); err != nil || id != point.capture {
		return errOtherCapture
	}
	if err := s.flushQueue(); err != nil {
		return err
	}
	request.joins = true
	_, err := s.submit(&request)
	return err
}

// dropEndedCaptures recycles the signals of captures that are over, since nobody
// announces the end of one. A later capture delays that. It reports whether any are left.
func (s *Stream) dropEndedCaptures() bool {
	s.holdsMu.Lock()
	if len(s.captures) == 0 {
		s.holdsMu.Unlock()
		return false
	}
	last := s.captures[len(s.captures)-1]
	s.holdsMu.Unlock()
	if s.traits.ThreadBound { // it cannot be asked from here, but takes no marker during a capture
		if s.sent.Load() <= last.after {
			return false
		}
	} else if capturing, err := s.sensor.Capturing(); capturing || err != nil {
		return true
	}
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	if len(s.captures) > 0 && s.captures[0].capture == last.capture {
		s.dropCapturesLocked()
	}
	return len(s.captures) > 0
}

// dropCapturesLocked releases the stream's points, which are all of one capture.
func (s *Stream) dropCapturesLocked() {
	for _, point := range s.captures {
		s.device.signals.release(point.signal)
		point.signal = nil
	}
	s.captures = nil
}
