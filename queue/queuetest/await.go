package queuetest

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

var awaitCases = []testCase{
	{"await/holds-later-work", plain, func(r *rig) { holdsWork(r, laterAwait) }},
	{"await/does-not-hold-earlier-work", plain, awaitLeavesEarlierWork},
	{"await/any-number-of-marks", plain, awaitManyMarks},
	{"await/latest-of-one-stream", plain, awaitSeveralOfOneStream},
	{"await/adds-nothing-when-it-need-not", plain, awaitAddsNothing},
	{"await/is-not-held-by-the-producers-later-gate", plain, awaitPassesLaterGate},
	{"await/chain-of-streams", plain, awaitChain},
	{"await/fan-out-and-in", plain, awaitDiamond},
	{"await/ping-pong", plain, func(r *rig) { pingPong(r, r.stream(), r.stream()) }},
	{"await/producer-closes", plain, awaitedStreamCloses},
	{"await/from-a-peer-device", plain, func(r *rig) { awaitAcross(r, r.streamOn(r.peer()), r.stream()) }},
	{"await/by-a-peer-device", plain, func(r *rig) { awaitAcross(r, r.stream(), r.streamOn(r.peer())) }},
	{"await/from-another-device-of-the-vendor", plain, func(r *rig) { awaitAcross(r, r.streamOn(r.another()), r.stream()) }},
	{"await/ping-pong-with-a-peer-device", plain, func(r *rig) { pingPong(r, r.stream(), r.streamOn(r.peer())) }},
	{"await/each-other-at-once", goroutines, awaitEachOther},
}

func awaitLeavesEarlierWork(r *rig) {
	producer, consumer := r.stream(), r.stream()
	_, m := r.held(producer)
	r.apart(consumer)
	before := must(consumer.Mark())
	ok(consumer.Await(m))
	r.wait(before)
	r.stuck(must(consumer.Mark()))
}

// A barrier packet holds five marks. The last to finish stands at each place in turn.
func awaitManyMarks(r *rig) {
	producers, consumer := r.streams(11), r.stream()
	for last := range producers {
		gates, marks := make([]pool.Gate, len(producers)), make([]pool.Mark, len(producers))
		for i := range gates {
			gates[i], marks[i] = r.held(producers[i])
		}
		ok(consumer.Await(marks...))
		clear(marks) // the slice is the caller's again
		after := must(consumer.Mark())
		for i, gate := range gates {
			if i != last {
				gate.Open()
			}
		}
		r.stuck(after)
		gates[last].Open()
		r.wait(after)
	}
}

func awaitSeveralOfOneStream(r *rig) {
	producer, consumer := r.stream(), r.stream()
	finished := r.finished(producer)
	firstGate, first := r.held(producer)
	secondGate, second := r.held(producer)
	ok(consumer.Await(first, second, pool.Mark{}, first, finished, first, first))
	after := must(consumer.Mark())
	firstGate.Open()
	r.wait(first)
	r.stuck(after)
	secondGate.Open()
	r.wait(after)
	done(second)
}

func awaitAddsNothing(r *rig) {
	s, other := r.stream(pool.WithDepth(16)), r.stream()
	finished := []pool.Mark{{}, r.finished(other), r.finished(r.streamOn(r.peer()))}
	e := r.recorded(other, 0)
	r.wait(e)
	_, own := r.held(s)
	ownEvent := r.recorded(s, 0)
	r.addsNothing("waits for marks that are done or on the same queue", func() {
		for range 2000 { // anything that they did add would fill the queue
			ok(s.Await())
			ok(s.Await(finished...))
			ok(s.Await(own))
			ok(e.Block(s))
			ok(ownEvent.Block(s))
		}
	})
}

func awaitPassesLaterGate(r *rig) {
	producer, consumer := r.stream(), r.stream()
	for _, take := range r.everyKind() {
		first := r.hold(producer)
		r.apart(consumer)
		m := take(producer).(pool.Mark)
		later := r.hold(producer)
		ok(consumer.Await(m))
		after := must(consumer.Mark())
		first.Open()
		r.wait(after)
		later.Open()
	}
}

// step checks that a call on s has the given turn.
func (r *rig) step(s *pool.Stream, counter *atomic.Int64, turn int) {
	ok(s.Call(r.guard(func() { equal("the call's turn", counter.Inc()-1, int64(turn)) })))
}

func awaitChain(r *rig) {
	streams := r.streams(12)
	for _, awaited := range []int{1, len(streams)} { // the stream before, or all of them
		var turns atomic.Int64
		var marks []pool.Mark
		gate := r.hold(streams[0])
		for i, s := range streams {
			ok(s.Await(marks[max(0, i-awaited):]...))
			r.step(s, &turns, i)
			marks = append(marks, must(s.Mark()))
		}
		gate.Open()
		r.wait(marks[len(marks)-1])
		equal("calls that ran", turns.Load(), int64(len(streams)))
	}
}

func awaitDiamond(r *rig) {
	source, branches, sink, work := r.stream(), r.streams(6), r.stream(), r.work()
	gate := r.hold(source)
	e := r.recorded(source, pool.ReleaseToDevice)
	for i, branch := range branches {
		ok(e.Block(branch))
		ok(work.Store(branch, i, 1))
	}
	for _, branch := range branches {
		ok(e.Record(branch))
		ok(e.Block(sink))
	}
	after := must(sink.Mark())
	r.stuck(after)
	expect := func(value uint64) {
		for i := range branches {
			equal("a branch's word", work.Load(i), value)
		}
	}
	expect(0)
	gate.Open()
	r.wait(after)
	expect(1)
}

func pingPong(r *rig, a, b *pool.Stream) {
	var turns atomic.Int64
	var last pool.Mark
	count := r.size(40, 50_000)
	for i := range count {
		ok(a.Await(last))
		r.step(a, &turns, i)
		if last = a.LazyMark(); i%3 != 0 {
			last = must(a.Mark())
		}
		a, b = b, a
	}
	r.wait(last)
	equal("calls that ran", turns.Load(), int64(count))
}

// The closed stream's signals go to a new stream, while the consumer has yet to come to its wait.
func awaitedStreamCloses(r *rig) {
	producer, consumer, next := r.stream(), r.stream(), r.stream()
	gate, m := r.held(producer)
	late := r.hold(consumer)
	ok(consumer.Await(m))
	after := must(consumer.Mark())
	gate.Open()
	if r.driverQueues() {
		late.Open() // freeing may wait for any shut gate
	}
	ok(producer.Close())
	if !r.driverQueues() {
		next = r.stream()
		r.held(next)
	}
	late.Open()
	r.wait(after)
	ok(next.Await(m))
}

func awaitAcross(r *rig, producer, consumer *pool.Stream) {
	e := must(producer.Device().NewEvent(0))
	for _, await := range []func() error{
		func() error { return consumer.Await(must(producer.Mark())) },
		func() error { return consumer.Await(producer.LazyMark()) },
		func() error { ok(e.Record(producer)); return e.Block(consumer) },
	} {
		var turns atomic.Int64
		gate := r.hold(producer)
		r.step(producer, &turns, 0)
		ok(await())
		r.step(consumer, &turns, 1)
		after := must(consumer.Mark())
		r.stuck(after)
		gate.Open()
		r.until(func() bool { return turns.Load() == 2 }) // nobody waits or queries
		r.wait(after)
	}
}

// Two streams that await each other must take their locks in an order that cannot deadlock.
func awaitEachOther(r *rig) {
	streams := r.streams(2)
	r.together(2, func(i int) {
		own, other := streams[i], streams[1-i]
		for round := range r.size(100, 50_000) {
			ok(own.Await(other.LazyMark(), r.stamp(other)))
			if round%20 == 0 {
				ok(own.Sync(r.ctx))
			}
		}
	})
}
