package queuetest

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/tidemark/tidemark/internal/usage"
	"github.com/tidemark/tidemark/pool"
)

var costCases = []testCase{
	{"cost/allocations-once-warm", plain, nothingAllocates},
	{"cost/abandoned-waits-leave-nothing", plain, abandonedWaitsLeaveNothing},
	{"cost/threads-of-many-waiters", goroutines, waitersNeedNoThreads},
	{"cost/cpu-when-idle", plain, idleCostsNoCPU},
	{"cost/cpu-of-a-long-wait", goroutines, longWaitSleeps},
	{"cost/cpu-at-a-full-queue", goroutines | ownStreams, fullQueueSleeps},
	{"cost/reopening-leaks-nothing", ownStreams, reopeningLeaksNothing},
}

func sample() usage.Sample {
	s, err := usage.Read()
	if errors.Is(err, errors.ErrUnsupported) {
		skipf("%v", err)
	}
	return must(s, err)
}

func goroutineCount() int64 { return int64(runtime.NumGoroutine()) }

func nothingAllocates(r *rig) {
	if usage.Race {
		skipf("the race detector allocates")
	}
	s, shut, e, timed := r.stream(), r.stream(), r.event(0), r.event(pool.Timing|pool.Blocking)
	finished := r.finished(s)
	check := func(what string, fn func()) {
		atBest("allocations by "+what, 0, func() float64 { return testing.AllocsPerRun(20, fn) })
	}
	check("Query of a finished mark", func() { must(finished.Query()) })
	check("NewEvent and Release", func() { ok(r.event(0).Release()) })
	check("LazyMark", func() { s.LazyMark() })
	check("LazyMark and Wait", func() { ok(s.LazyMark().Wait(r.ctx)) })
	check("Mark and Wait", func() { ok(must(s.Mark()).Wait(r.ctx)) })
	check("Record and Wait", func() { ok(e.Record(s)); ok(e.Wait(r.ctx)) })
	check("a timed Record and a sleeping Wait", func() { ok(timed.Record(s)); ok(timed.Wait(r.ctx)) })
	_, m := r.held(shut)
	ok(e.Record(shut))
	check("Query of a pending mark and event", func() { must(m.Query()); must(e.Query()) })
}

func abandonedWaitsLeaveNothing(r *rig) {
	s, other := r.stream(), r.stream()
	r.hold(s)
	_, elsewhere := r.held(other)
	m := must(s.Mark(pool.Blocking))
	r.stuck(m)
	r.stuck(elsewhere)
	memory, running := usage.Memory(), goroutineCount()
	for range r.size(3000, 200_000) {
		is("Wait", m.Wait(newImpatientContext()), context.Canceled)
		is("WaitAny", errOf(pool.WaitAny(newImpatientContext(), m, elsewhere)), context.Canceled)
		require(m.AfterFunc(func(error) {})(), "stop did not stop a function whose mark is pending")
	}
	r.settles("goroutines gained", 4, func() int64 { return goroutineCount() - running })
	r.settles("bytes gained", 128<<10, func() int64 { return usage.Memory() - memory })
}

// An impatientContext ends as soon as a wait asks for its channel.
type impatientContext struct {
	context.Context
	cancel context.CancelFunc
}

func newImpatientContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	return impatientContext{ctx, cancel}
}

func (c impatientContext) Done() <-chan struct{} {
	c.cancel()
	return c.Context.Done()
}

func waitersNeedNoThreads(r *rig) {
	s := r.stream()
	gate := r.hold(s)
	events := times(100, func(int) pool.Event { return r.recorded(s, pool.Timing|pool.Blocking) })
	before := sample().Threads
	bound := 2*runtime.GOMAXPROCS(0) + 16 // the runtime may start a thread for each of its processors
	waiters := times(r.size(4*bound+200, 10_000), func(i int) <-chan struct{} { return r.underWay(events[i%len(events)]) })
	silent("the wait returned", waiters[0])
	gained := sample().Threads - before
	require(gained <= bound, "%d waiters took %d threads", len(waiters), gained)
	gate.Open()
	r.join(waiters...)
}

// sleepsWithin checks the share of a core that the process uses while the caller sleeps.
// The quick window is too short to tell more than sleeping from spinning.
func (r *rig) sleepsWithin(what string, percent float64) {
	window := 2 * time.Second
	if !r.Long {
		window, percent = 60*time.Millisecond, 35
	}
	atBest("percent of a core used by "+what, percent, func() float64 {
		before, began := sample().CPU, time.Now()
		time.Sleep(window)
		return 100 * float64(sample().CPU-before) / float64(time.Since(began))
	})
}

func idleCostsNoCPU(r *rig) {
	pingPong(r, r.stream(), r.stream())
	r.sleepsWithin("an idle device", 1)
}

func longWaitSleeps(r *rig) {
	s := r.stream()
	gate := r.hold(s)
	waiter := r.underWay(r.recorded(s, 0))
	r.sleepsWithin("a waiter", 3)
	r.stamp(s) // a sleeper holds no lock that a record needs
	gate.Open()
	r.join(waiter)
}

func fullQueueSleeps(r *rig) {
	if r.driverQueues() {
		skipf("the driver decides how a submitter waits for room")
	}
	_, gate, submitter := r.fullStream()
	r.sleepsWithin("a submitter that waits for room", 3)
	gate.Open()
	ok(receive(r, submitter))
}

func reopeningLeaksNothing(r *rig) {
	cycle := func() {
		d := must(r.Open(pool.Config{}))
		defer func() { ok(d.Close()) }()
		s, e := must(d.NewStream()), must(d.NewEvent(pool.Timing|pool.Blocking))
		flag(s)
		ok(e.Record(s))
		results := afterFunc(s.LazyMark())
		r.wait(e)
		ok(receive(r, results))
	}
	cycle()
	before, memory, running := sample(), usage.Memory(), goroutineCount()
	for range r.size(30, 3000) {
		cycle()
	}
	r.settles("goroutines gained", 0, func() int64 { return goroutineCount() - running })
	r.settles("descriptors gained", 4, func() int64 { return int64(sample().Descriptors - before.Descriptors) })
	r.settles("threads gained", int64(runtime.GOMAXPROCS(0)+16), func() int64 { return int64(sample().Threads - before.Threads) })
	r.settles("bytes gained", 512<<10, func() int64 { return usage.Memory() - memory })
}
