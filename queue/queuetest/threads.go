package queuetest

import (
	"io"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/tidemark/tidemark/pool"
)

var threadCases = []testCase{
	{"thread/each-call-from-a-fresh-one", goroutines, freshThreads},
	{"thread/everything-at-once", goroutines, everythingAtOnce},
	{"thread/under-the-profilers-signals", goroutines, underProfiler},
}

// onFreshThread ends its goroutine while locked, so the thread is never used again.
func (r *rig) onFreshThread(fn func()) {
	r.join(r.spawn(func() {
		runtime.LockOSThread()
		if r.ThreadContext == nil {
			fn()
			return
		}
		before := must(r.ThreadContext())
		fn()
		equal("the thread's current context", must(r.ThreadContext()), before)
	}))
}

func freshThreads(r *rig) {
	var (
		d          *pool.Device
		s, other   *pool.Stream
		start, end pool.Event
		gate       pool.Gate
		m          pool.Mark
	)
	for _, call := range []func(){
		func() { d = r.another() },
		func() { s = r.streamOn(d) },
		func() { other = r.streamOn(d) },
		func() { start, end = must(d.NewEvent(pool.Timing)), must(d.NewEvent(pool.Timing|pool.Blocking)) },
		func() { ok(start.Record(s)) },
		func() { gate = r.hold(s) },
		func() { flag(s) },
		func() { m = must(s.Mark()) },
		func() { ok(end.Record(s)) },
		func() { ok(end.Block(other)) },
		func() { ok(other.Await(m, s.LazyMark())) },
		func() { r.stuck(m, end) },
		func() { gate.Open() },
		func() { r.poll(m) },
		func() { r.wait(end) },
		func() { must(start.Elapsed(end)) },
		func() { other.LazyMark(); ok(other.Flush()) },
		func() { ok(other.Sync(r.ctx)) },
		func() { ok(end.Release()) },
		func() { ok(s.Close()) },
		func() { ok(d.Close()) },
	} {
		r.onFreshThread(call)
	}
}

// Each goroutine has a word, which it writes on one shared stream and checks through another.
func everythingAtOnce(r *rig) {
	streams, shared := r.streams(3), r.event(pool.Timing)
	var work hostWork
	r.together(6, func(word int) {
		for i := range r.size(15, 20_000) {
			producer, consumer := streams[(word+i)%3], streams[(word+2*i+1)%3]
			gate, value := r.hold(producer), uint64(i+1)
			gate.Open()
			ok(work.Store(producer, word, value))
			e := r.recorded(producer, pool.Flags(i%2)*pool.Timing)
			ok(shared.Record(consumer))
			ok(e.Block(consumer))
			ok(e.Release())
			must(shared.Query())
			switch m := consumer.LazyMark(); (word + i) % 4 {
			case 0:
				r.poll(m)
			case 1:
				r.wait(m)
			case 2:
				receive(r, m.Done())
			default:
				ok(consumer.Sync(r.ctx))
			}
			equal("the word written before an awaited event", work.Load(word), value)
		}
	})
	equal("LiveEvents", r.device.Stats().LiveEvents, 1)
}

func underProfiler(r *rig) {
	if pprof.StartCPUProfile(io.Discard) == nil { // otherwise a profile is already being taken
		defer pprof.StopCPUProfile()
	}
	s := r.stream()
	defer r.meanwhile(1, func() {})() // the signals come only while the process uses CPU time
	for began := time.Now(); time.Since(began) < time.Duration(r.size(40, 3000))*time.Millisecond; {
		gate, m := r.held(s)
		r.stuck(m)
		waiter := r.spawn(func() { r.wait(m) })
		gate.Open()
		r.join(waiter)
		flag(s)
		r.wait(r.stamp(s))
	}
}
