package queue

import (
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// CUDAClockStream lets a test stall the clock's stream, as a shared hardware queue does.
func CUDAClockStream(a pool.Adapter) cuda.Stream { return a.(*cudaAdapter).clock.stream }

// ExpireCUDAAnchor makes a renewal due, and reports whether the clock has an anchor and a pending spare.
func ExpireCUDAAnchor(a pool.Adapter) (anchored, pending bool) {
	c := &a.(*cudaAdapter).clock
	c.mu.Lock()
	defer c.mu.Unlock()
	c.due = time.Time{}
	return !c.at.IsZero(), c.pending()
}

// DriftCUDAAnchor makes the anchor wrong and old, as a long drift does.
func DriftCUDAAnchor(a pool.Adapter, by time.Duration) {
	c := &a.(*cudaAdapter).clock
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at = c.at.Add(-by)
}
