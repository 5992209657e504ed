package queuetest

import (
	"context"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/pool"
)

var waitCases = []testCase{
	{"wait/done-beats-expired-context", plain, doneBeatsExpiredContext},
	{"wait/expired-context", plain, expiredContextEndsWait},
	{"wait/cancel-wakes-one-sleeper-only", goroutines, cancelWakesSleeper},
	{"wait/sleeper-for-an-earlier-mark-wakes-first", goroutines, earlierSleeperWakes},
	{"wait/no-wake-up-is-lost", goroutines, noWakeUpIsLost},
	{"wait/all", plain, waitAll},
	{"wait/any", goroutines, waitAny},
	{"wait/many-on-the-same-marks", goroutines, manyWaitOnSameMarks},
	{"wait/done-channel", plain, doneChannel},
}

// everyWait has each way to wait for one mark under a context.
var everyWait = map[string]func(context.Context, pool.Mark) error{
	"Wait":    func(ctx context.Context, m pool.Mark) error { return m.Wait(ctx) },
	"WaitAll": func(ctx context.Context, m pool.Mark) error { return pool.WaitAll(ctx, pool.Mark{}, m) },
	"WaitAny": func(ctx context.Context, m pool.Mark) error { return errOf(pool.WaitAny(ctx, m, m)) },
}

func doneBeatsExpiredContext(r *rig) {
	s := r.stream()
	for _, wait := range everyWait {
		e := r.recorded(s, 0)
		later := flag(s)
		r.until(later.Load) // the event has finished, and nobody has asked
		ok(wait(expired(), must(e.Mark())))
		ok(e.Wait(expired()))
	}
}

func expiredContextEndsWait(r *rig) {
	s := r.stream()
	gate, m := r.held(s)
	for name, wait := range everyWait {
		for _, m := range []pool.Mark{m, must(s.Mark(pool.Blocking)), s.LazyMark()} {
			is(name, wait(expired(), m), context.Canceled)
			is(name, r.waitBriefly(func(ctx context.Context) error { return wait(ctx, m) }), context.DeadlineExceeded)
		}
	}
	is("Sync", s.Sync(expired()), context.Canceled)
	gate.Open()
	r.until(func() bool { return m.Wait(expired()) == nil })
	ok(r.device.Err())
}

func cancelWakesSleeper(r *rig) {
	gate, m := r.held(r.stream())
	patient := r.spawn(func() { r.wait(m) })
	for name, wait := range everyWait {
		ctx, cancel := context.WithCancel(r.ctx)
		waiter := r.spawn(func() { is(name, wait(ctx, m), context.Canceled) })
		silent("the wait returned", waiter)
		cancel()
		r.join(waiter)
	}
	silent("another wait returned", patient)
	gate.Open()
	r.join(patient)
}

// Waiters come latest mark first, so a watcher must change what it sleeps on.
func earlierSleeperWakes(r *rig) {
	s := r.stream()
	gates, marks, waiters := make([]pool.Gate, 4), make([]pool.Mark, 4), make([]<-chan struct{}, 4)
	for i := range gates {
		gates[i], marks[i] = r.held(s)
	}
	for i := len(marks) - 1; i >= 0; i-- {
		waiters[i] = r.spawn(func() { r.wait(marks[i]) })
		silent("the wait returned", waiters[i])
	}
	for i, gate := range gates {
		silent("the wait returned", waiters[i])
		gate.Open()
		r.join(waiters[i])
	}
}

// The gate opens at every distance from the waiter's start, through its spin and into its sleep.
func noWakeUpIsLost(r *rig) {
	s := r.stream()
	for i := range r.size(100, 50_000) {
		gate := r.hold(s)
		m := must(s.Mark(pool.Flags(i%2) * pool.Blocking))
		waiter := r.spawn(func() { r.wait(m) })
		for began := time.Now(); time.Since(began) < time.Duration(i%100)*2*time.Microsecond; {
			runtime.Gosched()
		}
		gate.Open()
		r.join(waiter)
	}
}

func waitAll(r *rig) {
	ok(pool.WaitAll(expired()))
	streams := append(r.streams(2), r.streamOn(r.peer()))
	for last := range streams {
		marks := times(len(streams), func(i int) pool.Mark { return must(streams[i].Mark()) })
		var gate pool.Gate
		gate, marks[last] = r.held(streams[last])
		all := func(ctx context.Context) error { return pool.WaitAll(ctx, marks...) }
		is("WaitAll with one mark pending", r.waitBriefly(all), context.DeadlineExceeded)
		gate.Open()
		ok(all(r.ctx))
		done(marks[0], marks[1], marks[2])
	}
}

func waitAny(r *rig) {
	streams := append(r.streams(2), r.streamOn(r.peer()))
	for first := range streams {
		gates, marks := make([]pool.Gate, len(streams)), make([]pool.Mark, len(streams))
		for i := range streams {
			at := (first + i) % len(streams) // its gate is sent first, so no other can stall it
			gates[at], marks[at] = r.held(streams[at])
		}
		equal("WaitAny with a zero mark", must(pool.WaitAny(expired(), marks[0], pool.Mark{}, marks[1])), 1)
		waiter := r.spawn(func() { equal("WaitAny", must(pool.WaitAny(r.ctx, marks...)), first) })
		silent("WaitAny returned", waiter)
		gates[first].Open()
		r.join(waiter)
		equal("WaitAny of a mark that is done", must(pool.WaitAny(expired(), marks...)), first)
		for _, gate := range gates {
			gate.Open()
		}
		ok(pool.WaitAll(r.ctx, marks...))
	}
	require(errOf(pool.WaitAny(expired())) != nil, "WaitAny of no marks named one")
}

func manyWaitOnSameMarks(r *rig) {
	first, second := r.stream(), r.stream()
	firstGate, a := r.held(first)
	secondGate, b := r.held(second)
	waiters := times(32, func(i int) <-chan struct{} {
		return r.spawn(func() {
			if i%2 == 0 {
				done([]pool.Mark{a, b}[must(pool.WaitAny(r.ctx, a, b))])
			}
			ok(pool.WaitAll(r.ctx, b, a))
			done(a, b)
		})
	})
	firstGate.Open()
	silent("WaitAll returned", waiters[0])
	secondGate.Open()
	r.join(waiters...)
}

func doneChannel(r *rig) {
	s := r.stream()
	firstGate, first := r.held(s)
	secondGate, second := r.held(s)
	channels := []<-chan struct{}{second.Done(), first.Done(), first.Done()}
	silent("Done was closed", channels[1])
	firstGate.Open()
	r.join(channels[1:]...)
	done(first)
	silent("a later mark's Done was closed", channels[0])
	secondGate.Open()
	r.join(channels[0])
	select {
	case <-second.Done():
	default:
		failf("Done of a finished mark is not closed")
	}
}
