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
	// cudaCounterEvery bounds a run of events, so that most queries of a deep
	// stream, and the recycling of its events, need no driver call.
	cudaCounterEvery = 32
	// cudaHabit is for how many markers a poll or a stream's wait is expected to recur.
	cudaHabit = 8
	// cudaWaitsApart is how many counter writes cost what the driver takes to end one wait.
	cudaWaitsApart = 2
	// cudaFillTime is less than the host needs to fill a stream, which takes about a thousand calls.
	cudaFillTime = time.Millisecond
)

// cudaHistory is how a stream was used lately. Only the holder of the stream's lock uses it.
type cudaHistory struct {
	counted, looked, polledUntil, awaitedUntil uint64 // numbers of markers
	load                                       cudaLoad

	lazyCount uint64           // markers that were sent for lazy marks
	lazyTimes [4]time.Duration // since cudaEpoch: when the latest of them were planned, which is before their calls
	planned   time.Duration    // the same for the one being sent
}

var cudaEpoch = time.Now().Add(-cudaFillTime)

func (q *cudaQueue) Plan(need pool.Need) pool.Plan {
	a := q.adapter
	if need.Lazy {
		q.history.planned = time.Since(cudaEpoch)
	}
	plan := pool.Plan{MayWait: need.NoWait && a.API() == cuda.HIP && !q.history.hasRoom(need.Depth)}
	switch {
	case a.variant == cudaNative:
	case need.NoWait && a.API() == cuda.CUDA: // where an untimed event needs no room
		plan.Counted = q.history.hasRoom(need.Depth)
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

// hasRoom reports whether the stream cannot be full: a marker has finished that
// was sent too recently for that.
func (h *cudaHistory) hasRoom(depth uint64) bool {
	const kept = uint64(len(h.lazyTimes))
	return depth < kept && h.planned-h.lazyTimes[(h.lazyCount-depth)%kept] < cudaFillTime
}

func (h *cudaHistory) sentLazy() {
	h.lazyCount++
	h.lazyTimes[h.lazyCount%uint64(len(h.lazyTimes))] = h.planned
}
