package queuetest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidemark/tidemark/pool"
)

var traceCases = []testCase{
	{"trace/hooks-report-each-call", plain, hooksReportCalls},
	{"trace/times-lie-on-the-hosts-clock", plain, timesOnHostClock},
	{"trace/time-all-stamps-every-mark", plain, timeAllStampsMarks},
	{"trace/deadline-says-what-hangs", plain, deadlineExplains},
	{"trace/stats-count-what-exists", plain, statsCount},
	{"trace/stats-count-sleeping-waits", goroutines, statsCountSleepers},
	{"trace/stats-count-shared-markers", plain, statsCountShared},
}

// A hookCall has whichever fields its hook is given.
type hookCall struct {
	hook   string
	event  pool.Event
	stream *pool.Stream
	mark   pool.Mark
	failed bool
}

func hooksReportCalls(r *rig) {
	var calls []hookCall
	began := time.Now()
	r.configure(pool.Config{Hooks: pool.Hooks{
		Create:  func(e pool.Event) { calls = append(calls, hookCall{hook: "Create", event: e}) },
		Release: func(e pool.Event) { calls = append(calls, hookCall{hook: "Release", event: e}) },
		Record:  func(e pool.Event, m pool.Mark) { calls = append(calls, hookCall{hook: "Record", event: e, mark: m}) },
		Await:   func(s *pool.Stream, m pool.Mark) { calls = append(calls, hookCall{hook: "Await", stream: s, mark: m}) },
		Wait: func(m pool.Mark, since time.Time, err error) {
			calls = append(calls, hookCall{hook: "Wait", mark: m, failed: err != nil || since.Before(began)})
		},
	}})
	reported := func(what string, want ...hookCall) {
		require(slices.Equal(calls, want), "hooks for %s: got %+v, want %+v", what, calls, want)
		calls = nil
	}
	producer, consumer := r.stream(), r.stream()

	e := r.event(0)
	reported("NewEvent", hookCall{hook: "Create", event: e})
	gate, m := r.held(producer)
	reported("Mark", hookCall{hook: "Record", mark: m})
	ok(e.Record(producer))
	recording := must(e.Mark())
	reported("Record", hookCall{hook: "Record", event: e, mark: recording})
	ok(errors.Join(consumer.Await(m), e.Block(consumer)))
	reported("Await and Block", hookCall{hook: "Await", stream: consumer, mark: m}, hookCall{hook: "Await", stream: consumer, mark: recording})
	r.stuck(m)
	reported("a wait that ran out", hookCall{hook: "Wait", mark: m, failed: true})

	gate.Open()
	r.poll(e)
	is("Record", e.Record(producer, pool.Timing), pool.ErrInvalidFlags)
	reported("queries and a refused record")
	r.wait(e)
	reported("a wait for what is done", hookCall{hook: "Wait", mark: recording})
	ok(pool.WaitAll(r.ctx, m, pool.Mark{}, recording))
	reported("WaitAll", hookCall{hook: "Wait", mark: m}, hookCall{hook: "Wait", mark: recording})
	ok(e.Release())
	is("Release", e.Release(), pool.ErrReleased)
	reported("two releases", hookCall{hook: "Release", event: e})
}

// alignment is how far a device's clock, once calibrated, may be from the host's.
const alignment = 2 * time.Millisecond

// outside returns how far a marker's times lie outside the span in which the host saw it run.
func outside(start, end, earliest, latest time.Time) time.Duration {
	require(!end.Before(start), "a marker ended %v before it began", start.Sub(end))
	return max(0, earliest.Sub(end), end.Sub(latest))
}

func timesOnHostClock(r *rig) {
	timesError := func(e pool.Event) error { _, _, err := e.Times(); return err }
	is("Times of a zero event", timesError(pool.Event{}), pool.ErrReleased)
	is("Times of an untimed event", timesError(r.event(0)), pool.ErrNoTiming)
	is("Times of a new event", timesError(r.event(pool.Timing)), pool.ErrNotRecorded)
	atBest("the distance of Times from the host's clock", alignment, func() time.Duration {
		r.configure(pool.Config{}) // calibrates anew
		s := r.stream()
		gate := r.hold(s)
		e := r.recorded(s, pool.Timing)
		is("Times of a pending event", timesError(e), pool.ErrNotReady)
		time.Sleep(pause)
		opened := time.Now()
		gate.Open()
		r.wait(e)
		finished := time.Now()
		time.Sleep(pause)
		start, end, err := e.Times()
		ok(err)
		return outside(start, end, opened, finished)
	})
}

func timeAllStampsMarks(r *rig) {
	atBest("the distance of a stamp from the host's clock", alignment, func() (worst time.Duration) {
		var mu sync.Mutex
		stamps := map[uint64][][2]time.Time{}
		r.configure(pool.Config{TimeAll: true, Hooks: pool.Hooks{Timed: func(m pool.Mark, start, end time.Time) {
			mu.Lock()
			defer mu.Unlock()
			stamps[m.Seq()] = append(stamps[m.Seq()], [2]time.Time{start, end})
		}}})
		s, e, began := r.stream(), r.event(0), time.Now()
		var marks []pool.Mark
		for range 20 {
			ok(e.Record(s))
			marks = append(marks, must(e.Mark()), must(s.Mark()))
		}
		ok(s.Close())
		finished := time.Now()
		is("Elapsed of an event made without Timing", errOf(e.Elapsed(e)), pool.ErrNoTiming)

		mu.Lock()
		defer mu.Unlock()
		for _, m := range marks {
			reports := stamps[m.Seq()]
			equal("reports of "+m.String(), len(reports), 1)
			worst = max(worst, outside(reports[0][0], reports[0][1], began, finished))
			delete(stamps, m.Seq()) // no other mark may share it
		}
		return worst
	})
}

func deadlineExplains(r *rig) {
	producer, consumer := r.stream(pool.WithName("upload")), r.stream(pool.WithName("compute"))
	reached := r.finished(consumer)
	_, gated := r.held(producer)
	ok(consumer.Await(gated))
	after := must(consumer.Mark())
	explain := func(m pool.Mark, words ...string) *pool.WaitError {
		err := r.waitBriefly(m.Wait)
		is("Wait", err, context.DeadlineExceeded)
		report, found := errors.AsType[*pool.WaitError](err)
		require(found && report.Mark == m, "%q is no WaitError for %v", err, m)
		for _, word := range append(words, r.device.Info().Name, m.String()) {
			require(strings.Contains(err.Error(), word), "%q does not mention %q", err, word)
		}
		return report
	}
	require(explain(gated, "upload", "gate").Reached < gated.Seq(), "Reached is past a shut gate")
	report := explain(after, "compute", gated.String())
	require(report.Reached >= reached.Seq() && report.Reached < after.Seq(),
		"Reached is %d, but mark %d is done and mark %d is pending", report.Reached, reached.Seq(), after.Seq())
}

func statsCount(r *rig) {
	const count = 10
	equal("Streams", r.device.Stats().Streams, 0)
	s := r.stream()
	gate := r.hold(s)
	before := r.device.Stats()
	events := times(count, func(int) pool.Event { return r.recorded(s, pool.Timing) })
	busy := r.device.Stats()
	require(busy.Streams == 1 && busy.LiveEvents == count && busy.Markers == before.Markers+count &&
		busy.PendingMarkers >= count && busy.Signals-busy.IdleSignals >= count && busy.SignalsCreated >= busy.Signals,
		"with %d timed records pending: %+v", count, busy)

	gate.Open()
	for _, e := range events {
		r.wait(e)
		ok(e.Release())
	}
	r.until(func() bool { r.wait(r.stamp(s)); return r.device.Stats().PoolHits > busy.PoolHits })
	ok(s.Close())
	idle := r.device.Stats()
	require(idle.Streams == 0 && idle.LiveEvents == 0 && idle.IdleEvents >= count && idle.PendingMarkers == 0 &&
		idle.Markers > busy.Markers && idle.IdleSignals == idle.Signals, "with everything closed and released: %+v", idle)

	var published pool.Stats
	ok(json.Unmarshal(must(json.Marshal(idle)), &published))
	equal("Stats through JSON", published, idle)
}

func statsCountSleepers(r *rig) {
	gate, m := r.held(r.stream())
	sleeping := func(count int64) { r.until(func() bool { return r.device.Stats().SleepingWaits == count }) }
	waiters := times(5, func(int) <-chan struct{} { return r.spawn(func() { r.wait(m) }) })
	sleeping(5)
	r.stuck(m)
	equal("SleepingWaits after a wait gave up", r.device.Stats().SleepingWaits, 5)
	gate.Open()
	r.join(waiters...)
	sleeping(0)
}

// Whether marks share a marker is the device's choice, but each is counted one way or the other.
func statsCountShared(r *rig) {
	s := r.stream()
	before := r.device.Stats()
	for range 50 {
		must(s.Mark())
	}
	after := r.device.Stats()
	equal("markers sent and shared for 50 marks", after.Markers-before.Markers+after.MarkersShared-before.MarkersShared, 50)
}
