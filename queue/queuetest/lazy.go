package queuetest

import "github.com/tidemark/tidemark/pool"

var lazyCases = []testCase{
	{"lazy/many-share-one-marker", ownStreams, lazyMarksShare},
	{"lazy/finishes-however-it-is-watched", plain, lazyMarkFinishes},
	{"lazy/waits-for-earlier-gate", plain, lazyMarkWaitsForGate},
	{"lazy/not-held-by-later-hold", plain, func(r *rig) { lazyMarkIsNotHeld(r, laterHold) }},
	{"lazy/not-held-by-later-await", plain, func(r *rig) { lazyMarkIsNotHeld(r, laterAwait) }},
	{"lazy/not-held-by-later-call", plain, func(r *rig) { lazyMarkIsNotHeld(r, laterCall) }},
	{"lazy/not-held-by-racing-hold", goroutines, lazyMarkRacesHold},
	{"lazy/can-be-awaited", plain, lazyMarkIsAwaited},
}

func lazyMarksShare(r *rig) {
	s, work := r.stream(), r.work()
	ok(work.Store(s, 0, 1))
	var marks []point
	r.addsNothing("LazyMark", func() { marks = times(100, func(int) point { return s.LazyMark() }) })
	before := r.device.Stats().Markers
	ok(s.Flush())
	sent := r.device.Stats().Markers - before
	require(sent <= 1, "Flush sent %d markers for 100 lazy marks", sent)
	r.addsNothing("flushed lazy marks", func() {
		ok(s.Flush())
		r.wait(marks...)
	})
	equal("the word written before the marks", work.Load(0), 1)
}

func lazyMarkFinishes(r *rig) {
	s, work := r.stream(), r.work()
	for i, finish := range []func(pool.Mark){
		func(m pool.Mark) { r.poll(m) },
		func(m pool.Mark) { r.wait(m) },
		func(m pool.Mark) { receive(r, m.Done()) },
		func(m pool.Mark) { ok(receive(r, afterFunc(m))) },
		func(m pool.Mark) { ok(pool.WaitAll(r.ctx, m)) },
		func(m pool.Mark) { must(pool.WaitAny(r.ctx, m)) },
		func(pool.Mark) { ok(s.Sync(r.ctx)) },
		func(pool.Mark) { r.finished(s) },
		func(pool.Mark) { ok(s.Close()) },
	} {
		ok(work.Store(s, i, 1))
		m := s.LazyMark()
		finish(m)
		equal("the word written before the mark", work.Load(i), 1)
		done(m)
	}
}

func lazyMarkWaitsForGate(r *rig) {
	s := r.stream()
	r.wait(s.LazyMark())
	gate := r.hold(s)
	m := s.LazyMark()
	r.stuck(m)
	gate.Open()
	r.poll(m)
}

// A blocker makes later work on s wait until open is called.
type blocker func(r *rig, s, other *pool.Stream) (open func())

func laterHold(r *rig, s, _ *pool.Stream) func() { return r.hold(s).Open }

func laterAwait(r *rig, s, other *pool.Stream) func() {
	gate, m := r.held(other)
	ok(s.Await(m))
	return gate.Open
}

func laterCall(r *rig, s, _ *pool.Stream) func() {
	opened, open := r.latch()
	ok(s.Call(func() { <-opened }))
	return open
}

func lazyMarkIsNotHeld(r *rig, block blocker) {
	s, other, work := r.stream(), r.stream(), r.work()
	gate := r.hold(other)
	r.apart(s)
	gate.Open()

	ok(work.Store(s, 0, 1))
	m := s.LazyMark()
	open := block(r, s, other)
	after := s.LazyMark()
	r.poll(m)
	equal("the word written before the mark", work.Load(0), 1)
	r.stuck(after)
	open()
	r.wait(after)
}

// Whoever sends the marker, a query or the Hold, it must land ahead of the gate.
func lazyMarkRacesHold(r *rig) {
	s := r.stream()
	for range r.size(40, 20_000) {
		m := s.LazyMark()
		polled := r.spawn(func() { r.poll(m) })
		gate := r.hold(s)
		r.join(polled)
		gate.Open()
	}
}

func lazyMarkIsAwaited(r *rig) {
	producer, consumer, work := r.stream(), r.stream(), r.work()
	gate := r.hold(producer)
	ok(work.Store(producer, 0, 1))
	ok(consumer.Await(producer.LazyMark()))
	after := must(consumer.Mark())
	r.stuck(after)
	gate.Open()
	r.wait(after)
	equal("the word written before the awaited mark", work.Load(0), 1)
}
