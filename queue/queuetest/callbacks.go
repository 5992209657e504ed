package queuetest

import (
	"runtime"
	"strings"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

var callbackCases = []testCase{
	{"callback/after-func-runs-when-done", plain, afterFuncRuns},
	{"callback/after-func-can-be-stopped", plain, afterFuncStops},
	{"callback/stop-races-completion", goroutines, stopRacesCompletion},
	{"callback/slow-one-holds-up-no-other", plain, slowCallbackHoldsNothing},
	{"callback/may-use-the-package", goroutines, callbacksUsePackage},
	{"callback/each-of-many-runs-once", plain, manyCallbacksRunOnce},
}

// afterFunc has room for a second result, which must never come.
func afterFunc(m pool.Mark) <-chan error {
	results := make(chan error, 2)
	m.AfterFunc(func(err error) { results <- err })
	return results
}

func afterFuncRuns(r *rig) {
	gate, m := r.held(r.stream())
	early := afterFunc(m)
	silent("the function ran", early)
	gate.Open()
	ok(receive(r, early))
	done(m)
	for _, m := range []pool.Mark{m, {}} {
		unbuffered := make(chan error) // blocks unless the function has a goroutine of its own
		stop := m.AfterFunc(func(err error) { unbuffered <- err })
		ok(receive(r, unbuffered))
		require(!stop(), "stop claims to have stopped a function that ran")
	}
	silent("the function ran again", early)
}

func afterFuncStops(r *rig) {
	gate, m := r.held(r.stream())
	ran, kept := make(chan error, 1), afterFunc(m)
	stop := m.AfterFunc(func(err error) { ran <- err })
	require(stop(), "stop did not stop a function whose mark is pending")
	require(!stop(), "stop stopped a function twice")
	gate.Open()
	ok(receive(r, kept))
	silent("a stopped function ran", ran)
}

func stopRacesCompletion(r *rig) {
	s := r.stream()
	var settled atomic.Int64 // functions that ran, or were stopped
	count := int64(r.size(60, 50_000))
	for i := range count {
		gate, m := r.held(s)
		stop := m.AfterFunc(func(error) { settled.Inc() })
		opener := r.spawn(func() { gate.Open(); r.poll(m) })
		for range i % 20 {
			runtime.Gosched()
		}
		if stop() {
			settled.Inc()
		}
		r.join(opener)
	}
	r.until(func() bool { return settled.Load() >= count })
	ok(s.Close())
	equal("functions that ran or were stopped", settled.Load(), count)
}

func slowCallbackHoldsNothing(r *rig) {
	s, other := r.stream(), r.stream()
	stuck, _ := r.latch()
	gate, m := r.held(s)
	var started atomic.Int64
	for range 20 {
		m.AfterFunc(func(error) { started.Inc(); <-stuck })
	}
	gate.Open()
	r.until(func() bool { return started.Load() == 20 })
	gate, m = r.held(s)
	later := afterFunc(m)
	gate.Open()
	ok(receive(r, later))

	ok(s.Call(func() { <-stuck }))
	r.apart(other)
	ran := flag(other)
	r.finished(other)
	require(ran.Load(), "early completion: the mark is done before the call ahead of it ran")
}

func callbacksUsePackage(r *rig) {
	s, other := r.stream(), r.stream()
	gate := r.hold(s)
	r.apart(other)
	gate.Open()

	earlier, ran := must(s.Mark()), make(chan pool.Mark, 1)
	use := r.callback(func() {
		onGoroutine()
		e := r.recorded(other, pool.Timing)
		r.wait(e, earlier)
		ok(e.Release())
		flag(s)
		ran <- must(s.Mark())
	})
	ok(s.Call(use))
	r.wait(receive(r, ran))
	gate, m := r.held(s)
	m.AfterFunc(func(error) { use() })
	gate.Open()
	r.wait(receive(r, ran))
}

// onGoroutine checks that the caller was not called from foreign code.
func onGoroutine() {
	stack := make([]byte, 1<<14)
	stack = stack[:runtime.Stack(stack, false)]
	heading, _, _ := strings.Cut(string(stack), "\n")
	require(!strings.Contains(heading, "locked to thread"), "a callback is tied to a thread:\n%s", stack)
}

// The count is beyond the 2,000 callbacks that purego can ever make.
func manyCallbacksRunOnce(r *rig) {
	s := r.stream()
	runs := make([]atomic.Int32, r.size(2500, 100_000))
	var total atomic.Int64
	for i := range runs {
		count := func() { runs[i].Inc(); total.Inc() }
		if i%r.size(100, 2) == 0 {
			ok(s.Call(count))
		} else {
			r.stamp(s).AfterFunc(func(error) { count() })
		}
	}
	r.until(func() bool { return total.Load() >= int64(len(runs)) })
	ok(s.Close())
	for i := range runs {
		equal("the runs of a callback", runs[i].Load(), 1)
	}
}
