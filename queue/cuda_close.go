package queue

import (
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
)

// cudaQueryTime is far more than a stream's query takes, unless it stands behind a launch that waits for room.
const cudaQueryTime = time.Second

func (q *cudaQueue) Close(lost bool) error {
	if lost {
		var busy bool
		stuck := !returnsWithin(cudaQueryTime, func() { busy = q.busy() })
		if stuck || busy {
			q.adapter.abandoned.Store(true)
		}
		if stuck || busy && q.adapter.API() == cuda.HIP {
			return nil // the destroy would wait
		}
	}
	if q.borrowed {
		return nil
	}
	return cudaUnlessFatal(q.adapter.DestroyStream(q.stream))
}

// busy reports whether the stream may still run work. It does not ask about
// the caller's streams, for that would invalidate their capture.
func (q *cudaQueue) busy() bool {
	if q.borrowed {
		return true
	}
	if capturing, _ := q.Capturing(); capturing {
		return true
	}
	idle, err := q.adapter.QueryStreamRelaxed(q.stream)
	return !idle && !cuda.CodeOf(err).Fatal()
}

// returnsWithin runs fn, and leaves it running if it takes longer than limit.
func returnsWithin(limit time.Duration, fn func()) bool {
	returned := make(chan struct{})
	go func() {
		fn()
		close(returned)
	}()
	select {
	case <-returned:
		return true
	case <-time.After(limit):
		return false
	}
}
