package queuetest

import (
	"slices"

	"github.com/tidemark/tidemark/pool"
)

// These are habits of HIP's, LLVM's and PyTorch's events that no other group covers.
var portingCases = []testCase{
	{"porting/sync-sends-a-marker-only-when-it-must", plain, syncSendsOnlyWhatItMust},
	{"porting/sync-beside-other-submitters", goroutines, syncBesideSubmitters},
	{"porting/timed-record-returns-its-old-stamp", plain, oldStampsAreReturned},
	{"porting/event-outlives-its-stream", plain, eventOutlivesStream},
	{"porting/unbound-event-is-traced-from-its-first-record", plain, unboundEventIsTraced},
}

// A queue that shows when nothing was submitted lets two marks share a marker. Elsewhere each Sync may need one.
func syncSendsOnlyWhatItMust(r *rig) {
	s, work := r.stream(), r.work()
	sentBySync := func() int64 {
		before := r.device.Stats().Markers
		ok(s.Sync(r.ctx))
		return r.device.Stats().Markers - before
	}
	atRest := int64(1)
	if first := r.finished(s); r.finished(s) == first {
		atRest = 0
	}
	require(sentBySync() <= atRest, "Sync after a system-scope mark sent more than %d markers", atRest)
	for _, weak := range []pool.Flags{pool.NoFence, pool.ReleaseToDevice} {
		ok(work.Store(s, 0, 1))
		r.wait(r.recorded(s, weak|pool.Timing))
		require(sentBySync() <= 1, "Sync sent several markers")
		require(sentBySync() <= atRest, "a second Sync sent more than %d markers", atRest)
	}
}

// A runtime that remembers its last command may forget a newer one when a Sync ends.
func syncBesideSubmitters(r *rig) {
	s := r.stream()
	r.together(4, func(int) {
		for range r.size(40, 10_000) {
			ran := flag(s)
			m := must(s.Mark(pool.NoFence))
			ok(s.Sync(r.ctx))
			require(ran.Load(), "Sync returned before this goroutine's call had run")
			done(m)
		}
	})
}

func oldStampsAreReturned(r *rig) {
	s, e := r.stream(), r.event(pool.Timing)
	inUse := func() int64 { stats := r.device.Stats(); return stats.Signals - stats.IdleSignals }
	for range r.size(100, 100_000) {
		ok(e.Record(s))
	}
	ok(s.Close())
	equal("signals held by one timed event", inUse(), 1)
	ok(e.Release())
	equal("signals held after its release", inUse(), 0)
}

func eventOutlivesStream(r *rig) {
	gone, next := r.stream(), r.stream()
	events := []pool.Event{r.recorded(gone, 0), r.recorded(gone, pool.Timing)}
	ok(gone.Close())
	for _, e := range events {
		done(e)
		r.addsNothing("Block", func() { ok(e.Block(next)) })
		is("Record on the closed stream", e.Record(gone), pool.ErrClosed)
		equal("the stream of the recording that was kept", must(e.Mark()).Stream(), gone)
		gate := r.hold(next)
		ok(e.Record(next))
		r.stuck(e)
		gate.Open()
		r.wait(e)
		ok(e.Release())
	}
}

func unboundEventIsTraced(r *rig) {
	var calls []string
	var created pool.Event
	note := func(hook string, e pool.Event) {
		equal("the event given to "+hook, e, created)
		calls = append(calls, hook)
	}
	r.configure(pool.Config{Hooks: pool.Hooks{
		Create:  func(e pool.Event) { created = e; note("Create", e) },
		Record:  func(e pool.Event, _ pool.Mark) { note("Record", e) },
		Release: func(e pool.Event) { note("Release", e) },
		Await:   func(*pool.Stream, pool.Mark) { note("Await", created) },
	}})
	s, unused, e := r.stream(), must(pool.NewEvent(0)), must(pool.NewEvent(0))
	ok(unused.Release())
	ok(e.Record(s))
	ok(e.RecordOnce(s))
	ok(e.Record(s))
	ok(e.Block(s))
	ok(e.Release())
	want := []string{"Create", "Record", "Record", "Await", "Release"}
	require(slices.Equal(calls, want), "hooks: got %v, want %v", calls, want)
}
