package queue

import (
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// A marker is a native event or a write of the stream's counter. An event is
// free on the device, but each query of it takes the driver's one lock. A
// counter is read by a load, but its write stalls a busy stream.
type cudaVariant int

const (
	cudaAdaptive cudaVariant = iota
	cudaNative
	cudaCounter
)

var cudaVariants = []string{cudaAdaptive: "default", cudaNative: "native", cudaCounter: "counter"}

const (
	// cudaShallow is the depth below which the device is taken to have time to spare.
	cudaShallow = 6
	// cudaLazyShallow is the same for a lazy marker that somebody is asking for.
	cudaLazyShallow = 4
	// cudaCounterEvery bounds a run of events, so that most queries of a deep
	// stream, and the recycling of its events, need no driver call.
	cudaCounterEvery = 32
	// cudaHabit is for how many markers a poll or a stream's wait is expected to recur.
	cudaHabit = 8
	// cudaWaitsApart is how many counter writes cost what the driver takes to end one wait.
	cudaWaitsApart = 2
)

// cudaHistory is how a stream was used lately. Only the holder of the stream's lock uses it.
type cudaHistory struct {
	counted, looked, polledUntil, awaitedUntil uint64 // numbers of markers
	load                                       cudaLoad
}

func (q *cudaQueue) Plan(need pool.Need) pool.Plan {
	a := q.adapter
	if need.Lazy {
		q.room.begin()
	}
	plan := pool.Plan{MayWait: need.NoWait && !q.room.sure(need.Depth)}
	switch {
	case a.variant == cudaNative:
	case need.NoWait && a.API() == cuda.CUDA: // where an untimed event takes no room
		plan.Counted = !plan.MayWait && need.Depth < cudaLazyShallow
	case need.Timed || need.Native:
	default:
		plan.Counted = a.variant == cudaCounter || q.history.favoursCounter(&need)
	}
	switch {
	case need.Timed:
		plan.Signal = a.timed[need.Scope]
	case need.Native || !plan.Counted:
		plan.Signal = a.untimed[need.Scope]
	}
	return plan
}

func (h *cudaHistory) favoursCounter(need *pool.Need) bool {
	h.note(need)
	now, spare := need.Sent, !h.load.busy()
	switch {
	case spare && need.Polls >= pool.MaxPolls && !need.Waited: // pollers would crowd launches out of the driver
		return true
	case need.Handover: // the stream stalls there anyway
		return true
	case need.Last: // an idle stream finishes an event without the device
		return false
	case now < h.awaitedUntil || need.Holding: // streams wait faster for events
		return false
	case spare && need.Depth < cudaShallow && (now == 0 || now < h.polledUntil):
		return true
	}
	return now >= h.counted+cudaCounterEvery
}

func (h *cudaHistory) note(need *pool.Need) {
	now := need.Sent
	if need.Polls > 0 || need.Waited {
		if apart := now - h.looked; apart <= cudaWaitsApart || need.Polls > 0 && apart <= cudaHabit {
			h.polledUntil = now + cudaHabit
		}
		h.looked = now
	}
	if need.Awaited {
		h.awaitedUntil = now + cudaHabit
	}
	if need.Depth == 0 {
		h.load.drained()
	} else if now == h.counted { // after an event, it may be that nobody has asked
		h.load.sample(now-need.Depth, need.Depth, time.Since(cudaEpoch))
	}
}
