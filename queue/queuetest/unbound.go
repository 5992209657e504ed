package queuetest

import (
	"errors"

	"github.com/tidemark/tidemark/pool"
)

var unboundCases = []testCase{
	{"unbound/binds-to-its-first-recording", plain, unboundEventBinds},
	{"unbound/keeps-its-flags", plain, unboundEventKeepsFlags},
	{"unbound/released", plain, unboundEventIsReleased},
	{"unbound/one-of-racing-devices-wins", goroutines, unboundEventRaces},
}

func unboundEventBinds(r *rig) {
	s, consumer, foreign := r.stream(), r.stream(), r.streamOn(r.peer())
	e, own := must(pool.NewEvent(0)), r.event(0)
	require(e.Device() == nil && !e.Recorded(), "a new unbound event has a device or a recording")
	require(own.Device() == r.device && !own.Recorded(), "a new event lacks its device or has a recording")
	ok(own.Release())
	r.wait(e)
	r.addsNothing("Block", func() { ok(e.Block(s)) })

	duplicate, gate := e, r.hold(s)
	ok(e.RecordOnce(s))
	require(duplicate.Device() == r.device && duplicate.Recorded(), "a copy does not see the recording")
	equal("LiveEvents", r.device.Stats().LiveEvents, 1)
	is("Record on another device", e.Record(foreign), pool.ErrWrongDevice)
	ok(duplicate.Block(consumer))
	after := must(consumer.Mark())
	r.stuck(after, duplicate)
	gate.Open()
	r.wait(after, duplicate)
}

func unboundEventKeepsFlags(r *rig) {
	for _, flags := range []pool.Flags{pool.External, pool.Interprocess | pool.Timing, anyScope, 1 << 31} {
		is("NewEvent", errOf(pool.NewEvent(flags)), pool.ErrInvalidFlags)
	}
	s, start, end := r.stream(), must(pool.NewEvent(pool.Timing)), r.event(pool.Timing)
	is("Elapsed", errOf(start.Elapsed(end)), pool.ErrNotRecorded)
	is("Elapsed", errOf(must(pool.NewEvent(0)).Elapsed(end)), pool.ErrNoTiming)
	most := r.interval(start, s, end, s)
	between("Elapsed", must(start.Elapsed(end)), pause, most)
}

func unboundEventIsReleased(r *rig) {
	s := r.stream()
	never, once := must(pool.NewEvent(0)), must(pool.NewEvent(0))
	ok(once.Record(s))
	for _, e := range []pool.Event{never, once} {
		ok(e.Release())
		r.fails([]error{pool.ErrReleased}, e)
		is("Record", e.Record(s), pool.ErrReleased)
		is("Release", e.Release(), pool.ErrReleased)
		require(e.Device() == nil && !e.Recorded(), "a released event has a device or a recording")
	}
	equal("LiveEvents", r.device.Stats().LiveEvents, 0)
}

func unboundEventRaces(r *rig) {
	streams := []*pool.Stream{r.stream(), r.streamOn(r.peer())}
	for range r.size(50, 10_000) {
		e := must(pool.NewEvent(0))
		var errs [2]error
		r.together(2, func(i int) { errs[i] = e.Record(streams[i]) })
		is("the losing record", errors.Join(errs[:]...), pool.ErrWrongDevice)
		for i, s := range streams {
			equal("whether the event is this device's", e.Device() == s.Device(), errs[i] == nil)
		}
		r.wait(e)
		ok(e.Release())
	}
	for _, s := range streams {
		equal("LiveEvents", s.Device().Stats().LiveEvents, 0)
	}
}
