package queue

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

const (
	// cudaAnchorLife bounds drift, and the rounding of the driver's float32.
	cudaAnchorLife = time.Second
	// An anchor is the tightest of cudaAnchorTries.
	cudaAnchorTries = 5
	// A try spins for cudaPoll, and gives up after so many naps of that length.
	// They are counted, and not timed, so that a starved process is no stalled stream.
	cudaAnchorNaps = 1000
)

var errCUDAClockStalled = errors.New("cannot read the device's clock: a side stream is stalled")

// cudaClock places stamps on the host's clock. The driver tells only the time
// between two events, so an anchor is recorded at a moment that the host knows.
type cudaClock struct {
	mu            sync.Mutex
	stream        cuda.Stream
	anchor, spare cuda.Event
	at            time.Time // of the anchor; zero before the first
}

func (c *cudaClock) prepare(a *cudaAdapter) (err error) {
	if c.stream, err = a.newSideStream(); err != nil {
		return err
	}
	if c.anchor, err = a.NewEvent(0); err != nil {
		return err
	}
	c.spare, err = a.NewEvent(0)
	return err
}

func (a *cudaAdapter) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	return a.between(cuda.Event(start.Handle()), cuda.Event(end.Handle()))
}

func (a *cudaAdapter) between(start, end cuda.Event) (time.Duration, error) {
	elapsed, err := a.Context.Elapsed(start, end)
	if err == nil {
		return elapsed, nil
	}
	switch cuda.CodeOf(err) {
	case cuda.ErrNotReady: // a graph has recorded one again
		return 0, errors.Join(pool.ErrNotReady, err)
	case cuda.ErrInvalidHandle: // no graph has recorded one yet
		return 0, errors.Join(pool.ErrNotRecorded, err)
	}
	return 0, cudaError(err)
}

// Times gives the same start and end: an event has one stamp.
func (a *cudaAdapter) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	c := &a.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.at) > cudaAnchorLife {
		if err := c.setAnchor(a); err != nil {
			return start, end, cudaError(err)
		}
	}
	elapsed, err := a.between(c.anchor, cuda.Event(signal.Handle()))
	if err != nil {
		return start, end, err
	}
	return c.at.Add(elapsed), c.at.Add(elapsed), nil
}

func (c *cudaClock) setAnchor(a *cudaAdapter) error {
	tightest := time.Duration(math.MaxInt64)
	for range cudaAnchorTries {
		before := time.Now()
		if err := c.stampSpare(a, before); err != nil {
			return err
		}
		if took := time.Since(before); took < tightest {
			c.anchor, c.spare, c.at, tightest = c.spare, c.anchor, before.Add(took/2), took
		}
	}
	return nil
}

func (c *cudaClock) stampSpare(a *cudaAdapter, began time.Time) error {
	if err := a.Record(c.spare, c.stream); err != nil {
		return err
	}
	for naps := 0; naps < cudaAnchorNaps; {
		if done, err := a.QueryEventRelaxed(c.spare); done || err != nil {
			return err
		}
		if time.Since(began) < cudaPoll {
			runtime.Gosched()
		} else {
			time.Sleep(cudaPoll)
			naps++
		}
	}
	return errCUDAClockStalled
}
