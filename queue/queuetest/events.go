package queuetest

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

var eventCases = []testCase{
	{"event/never-recorded-is-done", plain, unrecordedEventIsDone},
	{"event/follows-its-recording", plain, eventFollowsRecording},
	{"event/follows-recording-on-another-stream", plain, eventMovesBetweenStreams},
	{"event/recorded-again-keeps-mark-and-stream-wait", plain, recordAgainKeepsStreamWait},
	{"event/recorded-again-keeps-host-wait", goroutines, recordAgainKeepsHostWait},
	{"event/later-of-racing-records-wins", goroutines, laterRecordWins},
	{"event/record-once", plain, recordOnce},
	{"event/record-once-racing", goroutines, recordOnceRacing},
	{"event/wrong-device", plain, recordOnWrongDevice},
}

func unrecordedEventIsDone(r *rig) {
	s := r.stream()
	ok(r.recorded(s, 0).Release()) // the next event may get this slot
	for _, flags := range []pool.Flags{0, pool.Timing, pool.Blocking} {
		e := r.event(flags)
		done(e, must(e.Mark()))
		ok(e.Wait(expired()))
		r.addsNothing("Block", func() { ok(e.Block(s)) })
	}
	ok(s.Sync(r.ctx))
}

func eventFollowsRecording(r *rig) {
	s := r.stream()
	for _, flags := range []pool.Flags{0, pool.Timing, pool.Blocking, pool.Timing | pool.Blocking} {
		e := r.event(flags)
		for range 2 {
			gate := r.hold(s)
			ok(e.Record(s))
			r.stuck(e, must(e.Mark()))
			gate.Open()
			r.wait(e, e)
		}
		ok(e.Release())
	}
}

func eventMovesBetweenStreams(r *rig) {
	shut, free := r.stream(), r.stream()
	for range 8 { // the later recording gets the lower Seq
		r.stamp(shut)
	}
	r.hold(shut)
	r.apart(free)
	e := r.recorded(shut, 0)
	first := must(e.Mark())
	ok(e.Record(free))
	equal("the stream of the event's mark", must(e.Mark()).Stream(), free)
	r.wait(e)
	pending(first)
	ok(e.Record(shut))
	r.stuck(e)
}

func recordAgainKeepsStreamWait(r *rig) {
	producer, consumer := r.stream(), r.stream()
	first := r.hold(producer)
	e := r.recorded(producer, 0)
	taken := must(e.Mark())
	ok(e.Block(consumer))
	after := must(consumer.Mark())
	r.hold(producer)
	ok(e.Record(producer))
	r.stuck(after, taken)

	first.Open()
	r.apart(consumer)
	r.wait(after, taken)
	ok(e.Block(consumer))
	r.stuck(e, must(consumer.Mark()))
}

// underWay starts a wait for e, and returns once it has taken e's recording.
func (r *rig) underWay(e pool.Event) (ended <-chan struct{}) {
	ctx := &watchedContext{Context: r.ctx}
	ended = r.spawn(func() { ok(e.Wait(ctx)) })
	r.until(ctx.watched.Load)
	return ended
}

func recordAgainKeepsHostWait(r *rig) {
	s := r.stream()
	first := r.hold(s)
	e := r.recorded(s, 0)
	waiter := r.underWay(e)
	second := r.hold(s)
	ok(e.Record(s))
	silent("the wait returned", waiter)
	first.Open()
	r.join(waiter)
	r.stuck(e)
	second.Open()
	r.wait(e)
}

func laterRecordWins(r *rig) {
	s, e := r.stream(), r.event(pool.Timing)
	r.together(4, func(int) {
		var seen uint64
		for range r.size(100, 50_000) {
			before := must(s.Mark()).Seq()
			ok(e.Record(s))
			now := must(e.Mark()).Seq()
			require(now > before && now > seen, "the event went back to %d, after a record later than %d and %d", now, before, seen)
			seen = now
		}
	})
}

func recordOnce(r *rig) {
	s, e := r.stream(), r.event(0)
	gate := r.hold(s)
	ok(e.RecordOnce(s))
	first := must(e.Mark())
	pending(e)
	r.hold(s)
	r.addsNothing("a second RecordOnce", func() { ok(e.RecordOnce(s)) })
	gate.Open()
	r.wait(e)
	ok(e.RecordOnce(s))
	equal("the event's mark", must(e.Mark()), first)
	ok(e.Record(s))
	pending(e)
}

func recordOnceRacing(r *rig) {
	streams := r.streams(3)
	for range r.size(30, 10_000) {
		e, marks := r.event(pool.Timing), make([]pool.Mark, len(streams))
		r.together(len(streams), func(i int) {
			ok(e.RecordOnce(streams[i]))
			marks[i] = must(e.Mark())
		})
		require(marks[0] != pool.Mark{} && marks[0] == marks[1] && marks[1] == marks[2], "racing RecordOnce calls left different marks")
		ok(e.Release())
	}
}

func recordOnWrongDevice(r *rig) {
	s, foreign := r.stream(), r.streamOn(r.another())
	e := r.event(0)
	is("RecordOnce", e.RecordOnce(foreign), pool.ErrWrongDevice)
	r.hold(s)
	ok(e.Record(s))
	is("Record", e.Record(foreign), pool.ErrWrongDevice)
	pending(e)
}

// A watchedContext tells when a wait has asked for its channel, as it must before it sleeps.
type watchedContext struct {
	context.Context
	watched atomic.Bool
}

func (c *watchedContext) Done() <-chan struct{} {
	c.watched.Store(true)
	return c.Context.Done()
}
