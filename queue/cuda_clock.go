package queue

import (
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

const (
	// cudaAnchorLife bounds drift, and the rounding of the driver's float32.
	cudaAnchorLife = time.Second
	// cudaAnchorLimit is how long an anchor serves that cannot be renewed.
	cudaAnchorLimit = 10 * time.Second
	// An anchor is the tightest of cudaAnchorTries.
	cudaAnchorTries = 5
	// A renewal spins for cudaPoll, and gives up after so many naps of that length.
	// They are counted, and not timed, so that a starved process is no stalled stream.
	cudaAnchorNaps      = 1
	cudaFirstAnchorNaps = 20
	cudaSoleAnchorNaps  = 1000 // when no other anchor serves
	// cudaAnchorRetry is the pause after a renewal that gave up.
	cudaAnchorRetry = 100 * time.Millisecond
	// An anchor's span widens by one part in cudaDrift of its age: the host's
	// clock may be slewed by 500 ppm either way.
	cudaDrift = 1000
)

var errCUDAClockStalled = errors.New("cannot read the device's clock: a side stream is stalled")

// cudaClock places stamps on the host's clock. The driver tells only the time
// between two events, so an anchor is recorded at a moment that the host knows.
//
// Its stream may share a hardware queue with one that stands at a gate. Queries
// and the keeper come through here, so the old anchor then serves a while longer.
type cudaClock struct {
	mu            sync.Mutex
	stream        cuda.Stream
	anchor, spare cuda.Event
	at            time.Time     // of the anchor; zero before the first
	span          time.Duration // around at, in which the anchor was stamped
	pendingAt     time.Time     // a moment before the spare's stamp; zero unless it is pending
	outwaited     bool          // a reading has waited its longest for the pending spare
	due           time.Time     // of the next renewal
}

func (c *cudaClock) prepare(a *cudaAdapter) (err error) {
	if c.stream, err = a.newSideStream(); err != nil {
		return err
	}
	if c.anchor, err = a.NewEvent(0); err != nil {
		return err
	}
	if c.spare, err = a.NewEvent(0); err != nil {
		return err
	}
	return c.renew(a, cudaFirstAnchorNaps) // before a gate of this device can stall the stream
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
	if err := c.tend(a); err != nil {
		return start, end, cudaError(err)
	}
	if !c.serves() {
		return start, end, errCUDAClockStalled
	}
	elapsed, err := a.between(c.anchor, cuda.Event(signal.Handle()))
	if err != nil {
		return start, end, err
	}
	return c.at.Add(elapsed), c.at.Add(elapsed), nil
}

func (c *cudaClock) serves() bool { return time.Since(c.at) < cudaAnchorLimit }

// tend waits again for a spare that an earlier call left pending only once, and only if no anchor serves.
func (c *cudaClock) tend(a *cudaAdapter) error {
	if c.pending() {
		if done, err := a.QueryEventRelaxed(c.spare); err != nil || !done && (c.serves() || c.outwaited) {
			return err
		}
		c.pendingAt, c.outwaited = time.Time{}, false // nobody saw when it finished, so it is no anchor
	}
	switch {
	case !c.serves():
		err := c.renew(a, cudaSoleAnchorNaps)
		c.outwaited = c.pending()
		return err
	case time.Now().Before(c.due):
		return nil
	}
	return c.renew(a, cudaAnchorNaps)
}

func (c *cudaClock) pending() bool { return !c.pendingAt.IsZero() }

// renew may leave the spare pending. All tries share the spin and the naps.
func (c *cudaClock) renew(a *cudaAdapter, naps int) error {
	began := time.Now()
	for range cudaAnchorTries {
		before := time.Now()
		if err := a.Record(c.spare, c.stream); err != nil {
			return err
		}
		for c.pendingAt = before; ; {
			if err := c.look(a); err != nil {
				return err
			}
			if !c.pending() {
				break
			}
			switch {
			case time.Since(began) < cudaPoll:
				runtime.Gosched()
			case naps > 0:
				time.Sleep(cudaPoll)
				naps--
			default:
				c.due = time.Now().Add(cudaAnchorRetry)
				return nil
			}
		}
	}
	c.due = time.Now().Add(cudaAnchorLife)
	return nil
}

// look asks once about the pending spare. If it has finished, and is tighter
// than the anchor is by now, it becomes the anchor.
func (c *cudaClock) look(a *cudaAdapter) error {
	asked := time.Now()
	done, err := a.QueryEventRelaxed(c.spare)
	if err != nil {
		return err
	}
	if !done {
		if asked.Sub(c.pendingAt) > cudaPoll { // an answer lags the stamp, so it narrows only a wide span
			c.pendingAt = asked
		}
		return nil
	}
	if span := time.Since(c.pendingAt); c.at.IsZero() || span < c.span+time.Since(c.at)/cudaDrift {
		c.anchor, c.spare, c.at, c.span = c.spare, c.anchor, c.pendingAt.Add(span/2), span
	}
	c.pendingAt = time.Time{}
	return nil
}
