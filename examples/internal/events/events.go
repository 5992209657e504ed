// Package events is what the examples are measured against: CUDA's own events,
// as cheap as they can be made. They are untimed, made beforehand and reused
// with no lock, waits spin, and none is asked about once it is known done.
package events

import (
	"context"
	"errors"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// ringSize bounds the points of a stream that may be in use at once.
const ringSize = 512

// A Stream has the methods of a [pool.Stream] that the examples use, for one goroutine.
type Stream struct {
	context *cuda.Context
	native  cuda.Stream
	ring    []cuda.Event

	share, sharing     int // lazy marks that get one event, and those that wait for the next
	recorded, finished int
	err                error // of a lazy mark's record
}

// Beside records on the native stream of s, one event for so many lazy marks.
func Beside(s *pool.Stream, context *cuda.Context, share int) (*Stream, error) {
	e := &Stream{context: context, native: cuda.Stream(s.Native()), share: share}
	for range ringSize {
		event, err := context.NewEvent(cuda.EventDisableTiming)
		if err != nil {
			return nil, errors.Join(err, e.Close())
		}
		e.ring = append(e.ring, event)
	}
	return e, nil
}

// Close destroys the events.
func (s *Stream) Close() (err error) {
	for _, event := range s.ring {
		err = errors.Join(err, s.context.DestroyEvent(event))
	}
	return err
}

// Mark records an event.
func (s *Stream) Mark(...pool.Flags) (Point, error) {
	s.recorded, s.sharing = s.recorded+1, 0
	p := Point{s, s.recorded}
	if err := s.context.Record(p.event(), s.native); err != nil {
		s.err = err
	}
	return p, s.err
}

// LazyMark returns the next event, and records it if enough marks share it.
func (s *Stream) LazyMark() Point {
	p := Point{s, s.recorded + 1}
	if s.sharing++; s.sharing == s.share {
		_, _ = s.Mark() // the point reports the error
	}
	return p
}

// Await makes later work wait for exact marks.
func (s *Stream) Await(points ...Point) error {
	for _, p := range points {
		if err := s.context.WaitEvent(s.native, p.event()); err != nil {
			return err
		}
	}
	return nil
}

// A Point has the methods of a [pool.Mark] that the examples use.
type Point struct {
	stream *Stream
	number int
}

func (p Point) event() cuda.Event { return p.stream.ring[p.number%ringSize] }

// Query reports whether the point's event has been recorded and has finished.
func (p Point) Query() (done bool, err error) {
	s := p.stream
	if s.err != nil || p.number <= s.finished || p.number > s.recorded {
		return p.number <= s.finished, s.err
	}
	if done, err = s.context.QueryEvent(p.event()); done {
		s.finished = p.number
	}
	return done, err
}

// Wait looks at the context only before it begins: the driver's wait cannot be ended.
func (p Point) Wait(ctx context.Context) error {
	s := p.stream
	if p.number > s.recorded {
		_, _ = s.Mark()
	}
	if err := errors.Join(s.err, ctx.Err()); err != nil || p.number <= s.finished {
		return err
	}
	if err := s.context.SynchronizeEvent(p.event()); err != nil {
		return err
	}
	s.finished = p.number
	return nil
}
