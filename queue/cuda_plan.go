package queue

import (
	"time"

	"go.uber.org/atomic"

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
	// cudaCrowd is the number of busy streams from which the driver's lock and
	// the hardware queues are the bottleneck. A write needs as much of them as a launch.
	cudaCrowd = 8
	// cudaFillTime is less than the host needs to fill a stream, which takes about a thousand calls.
	cudaFillTime = time.Millisecond
)

// cudaHistory is how a stream was used lately. It only steers, so races on it do no harm.
type cudaHistory struct {
	markers atomic.Uint64 // sent so far
	// Each of these is a value of markers.
	counted, polledUntil, awaitedUntil atomic.Uint64

	turn  atomic.Uint64 // the adapter's count of plans, at this stream's last
	crowd atomic.Uint64 // the running sum of the gaps between its last cudaHabit turns

	lazy      atomic.Bool // the marker being sent covers lazy marks
	lazyCount atomic.Uint64
	lazyTimes [4]atomic.Duration // since cudaEpoch, of the latest such markers
}

var cudaEpoch = time.Now().Add(-cudaFillTime)

func (q *cudaQueue) Plan(need pool.Need) pool.Plan {
	a := q.adapter
	if need.Lazy {
		q.history.lazy.Store(true)
	}
	var plan pool.Plan
	switch {
	case a.variant == cudaNative:
	case need.NoWait && a.API() == cuda.CUDA: // where an untimed event needs no room
		plan.Counted = q.history.hasRoom(need.Depth)
	case need.Timed || need.Native:
	default:
		plan.Counted = a.variant == cudaCounter || q.history.favoursCounter(need, a.plans.Inc())
	}
	switch {
	case need.Timed:
		plan.Signal = a.timed[need.Scope]
	case need.Native || !plan.Counted:
		plan.Signal = a.untimed[need.Scope]
	}
	return plan
}

func (h *cudaHistory) favoursCounter(need pool.Need, turn uint64) bool {
	now, crowded := h.markers.Load(), h.crowded(turn)
	if need.Polls > 0 || need.Waited {
		h.polledUntil.Store(now + cudaHabit)
	}
	if need.Awaited {
		h.awaitedUntil.Store(now + cudaHabit)
	}
	switch {
	case need.Polls >= pool.MaxPolls && !need.Waited: // pollers would crowd launches out of the driver
		return true
	case now < h.awaitedUntil.Load() || need.Holding: // streams wait faster for events
		return false
	case crowded && !need.Lazy && !need.Waited:
	case need.Depth < cudaShallow && (now == 0 || need.Lazy || now < h.polledUntil.Load()):
		return true
	}
	return now-h.counted.Load() >= cudaCounterEvery
}

// crowded estimates the busy streams from how many markers others send between two of this one's.
func (h *cudaHistory) crowded(turn uint64) bool {
	const longestGap = cudaHabit * cudaCrowd / 2 // so that one long pause is no crowd
	crowd := h.crowd.Load()
	crowd += min(turn-h.turn.Swap(turn), longestGap) - crowd/cudaHabit
	h.crowd.Store(crowd)
	return crowd >= cudaHabit*cudaCrowd
}

// hasRoom reports whether the stream cannot be full: a marker has finished that
// was sent too recently for that.
func (h *cudaHistory) hasRoom(depth uint64) bool {
	const kept = uint64(len(h.lazyTimes))
	return depth < kept && time.Since(cudaEpoch)-h.lazyTimes[(h.lazyCount.Load()-depth)%kept].Load() < cudaFillTime
}

// sent notes a marker, and reports whether it was for lazy marks.
func (h *cudaHistory) sent(counted bool) (lazy bool) {
	if markers := h.markers.Inc(); counted {
		h.counted.Store(markers)
	}
	if !h.lazy.Load() {
		return false
	}
	h.lazy.Store(false)
	h.lazyTimes[h.lazyCount.Inc()%uint64(len(h.lazyTimes))].Store(time.Since(cudaEpoch))
	return true
}
