package queuetest

import "github.com/tidemark/tidemark/pool"

var releaseCases = []testCase{
	{"release/while-waited-on", goroutines, releaseWhileWaitedOn},
	{"release/between-two-syncs", plain, releaseBetweenSyncs},
	{"release/reuse-does-not-free-a-waiting-stream", plain, reuseKeepsStreamWaiting},
	{"release/never-waits", plain, releaseNeverWaits},
	{"release/released-or-zero-event", plain, releasedEvents},
	{"release/one-of-racing-releases-wins", goroutines, racingReleases},
}

func releaseWhileWaitedOn(r *rig) {
	producer, consumer := r.stream(), r.stream()
	gate := r.hold(producer)
	e := r.recorded(producer, pool.Timing)
	waiter := r.underWay(e)
	ok(e.Block(consumer))
	ok(e.Release())
	r.event(0) // takes the slot, and is done
	after := must(consumer.Mark())
	r.stuck(after)
	silent("the wait returned", waiter)
	gate.Open()
	r.join(waiter)
	r.wait(after)
}

func releaseBetweenSyncs(r *rig) {
	producer, consumer := r.stream(), r.stream()
	gate := r.hold(producer)
	e := r.recorded(producer, 0)
	ok(e.Block(consumer))
	gate.Open()
	ok(consumer.Sync(r.ctx))
	ok(e.Release())
	r.hold(producer)
	r.recorded(producer, 0) // takes the event's slot and signal, and stays pending
	r.apart(consumer)
	ok(consumer.Sync(r.ctx))
}

func reuseKeepsStreamWaiting(r *rig) {
	r.configure(pool.Config{Limits: pool.Limits{Events: 4, IdleSignals: 4}})
	producer, consumer, elsewhere := r.stream(), r.stream(), r.stream()
	cycle := func() {
		for i := range 100 {
			e := r.recorded(elsewhere, pool.Flags(i%2)*pool.Timing)
			r.wait(e)
			ok(e.Release())
		}
	}
	gate, late := r.hold(producer), r.hold(consumer)
	e := r.recorded(producer, 0)
	ok(e.Block(consumer))
	ok(e.Release())
	after := must(consumer.Mark())
	r.apart(elsewhere)

	late.Open()
	cycle()
	r.stuck(after)
	gate.Open()
	r.wait(after)

	// Now the recording finishes, and is seen to, before the consumer comes to its wait.
	gate = r.hold(producer)
	e = r.recorded(producer, 0)
	late = r.hold(consumer)
	ok(e.Block(consumer))
	after = must(consumer.Mark())
	gate.Open()
	r.wait(e)
	ok(e.Release())
	cycle()
	r.hold(elsewhere)
	for range 8 {
		must(elsewhere.Mark())
		r.stamp(elsewhere)
	}
	late.Open()
	r.wait(after)
}

func releaseNeverWaits(r *rig) {
	free, shut := r.stream(), r.stream()
	events := []pool.Event{r.event(0), r.recorded(free, 0), r.recorded(free, pool.Timing)}
	ok(free.Sync(r.ctx))
	r.hold(shut)
	for _, e := range append(events, r.recorded(shut, 0), r.recorded(shut, pool.Timing)) {
		ok(e.Release())
	}
	equal("LiveEvents", r.device.Stats().LiveEvents, 0)
}

func releasedEvents(r *rig) {
	s := r.stream()
	stale := r.recorded(s, pool.Timing)
	ok(stale.Release())
	for range r.size(70_000, 5_000_000) { // more than 16 bits of reuse
		e := r.event(0)
		if _, err := stale.Query(); err == nil || e == stale {
			failf("a released event came back to life")
		}
		ok(e.Release())
	}
	r.hold(s)
	live := r.recorded(s, pool.Timing)
	for _, e := range []pool.Event{stale, {}} {
		r.fails([]error{pool.ErrReleased}, e)
		for call, err := range map[string]error{
			"Record": e.Record(s), "RecordOnce": e.RecordOnce(s), "Block": e.Block(s), "Mark": errOf(e.Mark()),
			"Elapsed from": errOf(e.Elapsed(live)), "Elapsed to": errOf(live.Elapsed(e)),
			"Export": errOf(e.Export()), "Release": e.Release(),
		} {
			is(call, err, pool.ErrReleased)
		}
	}
	pending(live)
	equal("LiveEvents", r.device.Stats().LiveEvents, 1)
}

func racingReleases(r *rig) {
	s := r.stream()
	for range r.size(50, 20_000) {
		e, errs := r.recorded(s, pool.Timing), make([]error, 3)
		r.together(len(errs), func(i int) {
			if i == 2 {
				errs[i] = e.Record(s)
			} else {
				errs[i] = e.Release()
			}
		})
		require((errs[0] == nil) != (errs[1] == nil), "two releases returned %v and %v", errs[0], errs[1])
		for _, err := range errs {
			if err != nil {
				is("the loser", err, pool.ErrReleased)
			}
		}
		fresh := r.event(0)
		equal("the mark of the slot's next event", must(fresh.Mark()), pool.Mark{})
		ok(fresh.Release())
	}
	equal("LiveEvents", r.device.Stats().LiveEvents, 0)
}
