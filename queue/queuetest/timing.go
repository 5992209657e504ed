package queuetest

import (
	"time"

	"github.com/tidemark/tidemark/pool"
)

var timingCases = []testCase{
	{"elapsed/measures-a-gate", plain, elapsedMeasuresGate},
	{"elapsed/across-streams", plain, elapsedAcrossStreams},
	{"elapsed/each-record-has-its-own-stamp", plain, eachRecordHasAStamp},
	{"elapsed/errors-in-order", plain, elapsedErrorsInOrder},
	{"elapsed/needs-no-earlier-wait", plain, elapsedPolled},
	{"elapsed/can-be-read-later", plain, elapsedReadLater},
	{"elapsed/races-records", goroutines, elapsedRacesRecords},
}

const (
	pause = 5 * time.Millisecond
	// clockSlack covers the resolution of a device's clock, and its drift against the host's.
	clockSlack = time.Millisecond
)

// interval records start on one stream and end on another, a pause apart. It returns the host's upper bound.
func (r *rig) interval(start pool.Event, from *pool.Stream, end pool.Event, to *pool.Stream) time.Duration {
	began := time.Now()
	ok(start.Record(from))
	r.wait(start)
	gate := r.hold(to)
	ok(end.Record(to))
	time.Sleep(pause)
	gate.Open()
	r.wait(end)
	return time.Since(began)
}

func between(what string, got, least, most time.Duration) {
	require(got >= least-clockSlack && got <= most+clockSlack, "%s: got %v, want from %v to %v", what, got, least, most)
}

func elapsedMeasuresGate(r *rig) {
	s, start, end := r.stream(), r.event(pool.Timing), r.event(pool.Timing|pool.Blocking)
	for range 2 {
		most := r.interval(start, s, end, s)
		elapsed := must(start.Elapsed(end))
		between("Elapsed", elapsed, pause, most)
		equal("Elapsed backwards", must(end.Elapsed(start)), -elapsed)
		equal("Elapsed against itself", must(end.Elapsed(end)), 0)
		start, end = end, start
	}
}

func elapsedAcrossStreams(r *rig) {
	from, to, start, end := r.stream(), r.stream(), r.event(pool.Timing), r.event(pool.Timing)
	most := r.interval(start, from, end, to)
	between("Elapsed", must(start.Elapsed(end)), pause, most)
}

// Nothing is submitted between the records, so untimed ones could share a marker.
func eachRecordHasAStamp(r *rig) {
	s, began := r.stream(), time.Now()
	start := r.recorded(s, pool.Timing)
	r.wait(start)
	time.Sleep(pause)
	r.finished(s)
	events := times(20, func(int) pool.Event { return r.recorded(s, pool.Timing) })
	r.wait(events[len(events)-1])
	between("Elapsed on an idle stream", must(start.Elapsed(events[0])), pause, time.Since(began))
	for i, e := range events[1:] {
		step := must(events[i].Elapsed(e))
		require(step >= 0, "a later record is %v earlier", -step)
	}
}

func elapsedErrorsInOrder(r *rig) {
	s, other := r.stream(), r.another()
	finished, released := r.recorded(s, pool.Timing), r.event(0)
	ok(released.Release())
	r.wait(finished)
	r.hold(s)
	// Each event has its own fault, and as many of the later ones as it can.
	faults := []struct {
		event pool.Event
		err   error
	}{
		{released, pool.ErrReleased},
		{must(other.NewEvent(0)), pool.ErrWrongDevice},
		{r.event(0), pool.ErrNoTiming},
		{r.event(pool.Timing), pool.ErrNotRecorded},
		{r.recorded(s, pool.Timing), pool.ErrNotReady},
		{finished, nil},
	}
	for i, worse := range faults {
		for _, better := range faults[i+1:] {
			is("Elapsed from the faulty event", errOf(worse.event.Elapsed(better.event)), worse.err)
			is("Elapsed to the faulty event", errOf(better.event.Elapsed(worse.event)), worse.err)
		}
	}
	for _, fault := range faults[2:5] {
		is("Elapsed against itself", errOf(fault.event.Elapsed(fault.event)), fault.err)
	}
}

// elapsedIfReady fails on any error but ErrNotReady.
func elapsedIfReady(start, end pool.Event) (elapsed time.Duration, ready bool) {
	elapsed, err := start.Elapsed(end)
	if err != nil {
		is("Elapsed", err, pool.ErrNotReady)
	}
	return elapsed, err == nil
}

func elapsedPolled(r *rig) {
	s := r.stream()
	start, end := r.recorded(s, pool.Timing), r.recorded(s, pool.Timing)
	r.until(func() bool { _, ready := elapsedIfReady(start, end); return ready })
	done(start, end)
}

func elapsedReadLater(r *rig) {
	s, next, start, end := r.stream(pool.WithDepth(16)), r.stream(), r.event(pool.Timing), r.event(pool.Timing)
	r.interval(start, s, end, s)
	elapsed := must(start.Elapsed(end))
	unread := r.recorded(s, pool.Timing)
	r.wait(unread)
	churned := time.Now()
	time.Sleep(pause)
	for _, s := range []*pool.Stream{s, next} {
		for range r.size(300, 100_000) {
			r.stamp(s)
		}
		ok(s.Close())
		equal("Elapsed after its signals could have been reused", must(start.Elapsed(end)), elapsed)
	}
	last := r.recorded(r.stream(), pool.Timing)
	r.wait(last)
	require(must(end.Elapsed(unread)) >= 0, "a stamp that was first read late is too early")
	between("Elapsed from a stamp that was first read late", must(unread.Elapsed(last)), pause, time.Since(churned)+time.Minute)
}

func elapsedRacesRecords(r *rig) {
	s, began := r.stream(), time.Now()
	start, end := r.recorded(s, pool.Timing), r.recorded(s, pool.Timing)
	defer r.meanwhile(2, func() {
		if elapsed, ready := elapsedIfReady(start, end); ready {
			between("Elapsed to an event that is being recorded", elapsed, 0, time.Since(began))
		}
	})()
	for range r.size(100, 50_000) {
		ok(end.Record(s))
		r.stamp(s)
		r.poll(end)
	}
}
