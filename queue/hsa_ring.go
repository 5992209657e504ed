package queue

import (
	"github.com/tidemark/tidemark/hw/hsa"
)

// newHSARing picks the cheapest way to write to a queue that its doorbell allows.
func newHSARing(runtime *hsa.Runtime, queue *hsa.Queue, apiOnly bool) AQLRing {
	if apiOnly || queue.Doorbell.Kind != hsa.Doorbell {
		return &hsaAPIRing{queue, runtime}
	}
	return &hsaMappedRing{queue, queue.Doorbell.Register()}
}

// An hsaMappedRing makes no foreign call.
type hsaMappedRing struct {
	*hsa.Queue
	register *uint64
}

// Ring may store a lower index after another producer's higher one. HSA allows
// that on a queue for many producers, and ROCr rings the same way.
func (r *hsaMappedRing) Ring(_, end uint64) {
	hsa.Ring(r.register, end-1)
	// The next marker goes in one of these, since work may come before it.
	packets, mask := r.Packets(), uint64(r.Size-1)
	hsa.Prefetch(&packets[end&mask])
	hsa.Prefetch(&packets[(end+1)&mask])
}

// An hsaAPIRing serves legacy doorbells and the queues that profilers intercept.
type hsaAPIRing struct {
	*hsa.Queue
	runtime *hsa.Runtime
}

func (r *hsaAPIRing) ReadIndex() uint64 { return r.runtime.ReadIndex(r.Queue) }

func (r *hsaAPIRing) WriteIndex() uint64 { return r.runtime.WriteIndex(r.Queue) }

func (r *hsaAPIRing) Advance(place, end uint64) bool { return r.runtime.Advance(r.Queue, place, end) }

func (r *hsaAPIRing) Ring(_, end uint64) { r.runtime.Store(r.Doorbell, int64(end-1)) }
