package bench

import (
	"fmt"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// addFeatures adds a row for each feature that the other rows leave out.
func (c *catalog) addFeatures() {
	events := usage{via: viaEvent}
	c.add("Scope/scope=system", c.versus(usage{}, unpolled(pool.ReleaseToSystem, kernel{})), c.bare(1, kernel{}))
	c.add("Scope/scope=device", c.versus(usage{}, unpolled(pool.ReleaseToDevice, kernel{})), c.bare(1, kernel{}))
	c.add("Scope/scope=none", c.versus(usage{}, unpolled(pool.NoFence, kernel{})), c.bare(1, kernel{}))
	c.add("RecordTimed", c.versus(events, unpolled(pool.Timing, kernel{})), c.bare(1, kernel{}))
	c.add("Elapsed", c.versus(events, elapsed))
	c.add("Times", c.alone(times))

	c.add("Done", c.alone(notified(byChannel)), on("peer", c.peer, notifiedByGoroutine))
	c.add("AfterFunc", c.alone(notified(byCallback)), on("peer", c.peer, notifiedByGoroutine))
	c.add("WaitAll/streams=4", c.alone(waitMany(4, true)), on("peer", c.peer, waitEach(4, true)))
	c.add("WaitAny/streams=4", c.alone(waitMany(4, false)), on("peer", c.peer, waitEach(4, false)))
	c.add("AwaitAcross/other=cpu", c.alone(awaitAcross))
	c.add("Call", c.alone(call))
	c.add("Flush", c.alone(flush), c.bare(1, kernel{}))

	c.add("Unbound", c.alone(lifeOfEvent(pool.NewEvent)), on("floor-bound", c.tidemark("default", usage{}), direct(lifeOfEvent(nil))))
	c.add("RecordOnce", c.alone(recordOnce), loadFloor(1))
	for _, streams := range []int{1, 64} {
		c.add(fmt.Sprint("Stats/streams=", streams), c.alone(stats(streams)))
	}
	c.addHooks()
	c.addInterprocess()
}

// A feature is a workload that only tidemark can run.
type feature func(*harness.Trial, *ourLayer)

func direct(f feature) workload { return func(t *harness.Trial, l layer) { f(t, l.(*ourLayer)) } }

// alone returns the feature in each of the device's variants.
func (c *catalog) alone(f feature) []harness.Variant { return c.ours(usage{}, direct(f)) }

// marker returns a new stream, and a function that launches an empty kernel on it and takes a mark.
func (l *ourLayer) marker() (*pool.Stream, func() pool.Mark) {
	s := l.openStream()
	launch := l.launcher(l.trial, s, kernel{})
	return s, func() pool.Mark {
		launch()
		return harness.Must(s.Mark())
	}
}

// finishedEvent returns an event that has been recorded on s and waited for.
func (l *ourLayer) finishedEvent(s *pool.Stream, flags pool.Flags) pool.Event {
	e := harness.Must(l.device.NewEvent(flags))
	harness.Check(e.Record(s))
	harness.Check(e.Wait(l.trial.Context()))
	return e
}

func elapsed(t *harness.Trial, l layer) {
	s := l.newStream()
	start, end := finished(s, pool.Timing).(timedPoint), finished(s, pool.Timing)
	t.Loop(func(n int) { start.elapsed(end, n) })
}

func times(t *harness.Trial, l *ourLayer) {
	e := l.finishedEvent(l.openStream(), pool.Timing)
	t.Loop(func(n int) {
		for range n {
			_, _, err := e.Times()
			harness.Check(err)
		}
	})
}

// awaitAcross is a ping-pong with a stream of another device.
func awaitAcross(t *harness.Trial, l *ourLayer) {
	far := harness.Must(harness.Own(t, harness.Must(tidemark.Open("cpu"))).NewStream())
	near, mark := l.marker()
	t.Loop(each(func() {
		harness.Check(far.Await(mark()))
		harness.Check(far.Call(func() {}))
		harness.Check(near.Await(harness.Must(far.Mark())))
		harness.Check(near.Sync(t.Context()))
	}))
}

func call(t *harness.Trial, l *ourLayer) {
	s := ourStream{l.openStream(), l}
	t.Add(harness.Worker{Drain: s.drain, Loop: func(n int) {
		for range n {
			harness.Check(s.Call(func() {}))
		}
	}})
}

// flush launches, takes a lazy mark and sends its marker.
func flush(t *harness.Trial, l *ourLayer) {
	s := ourStream{l.openStream(), l}
	launch := s.launcher(kernel{})
	t.Add(harness.Worker{Drain: s.drain, Loop: each(func() {
		launch()
		s.LazyMark()
		harness.Check(s.Flush())
	})})
}

// lifeOfEvent makes an event, records it and releases it. A nil maker is the device's.
func lifeOfEvent(maker func(pool.Flags) (pool.Event, error)) feature {
	return func(t *harness.Trial, l *ourLayer) {
		s, newEvent := ourStream{l.openStream(), l}, maker
		if maker == nil {
			newEvent = l.device.NewEvent
		}
		t.Add(harness.Worker{Drain: s.drain, Loop: func(n int) {
			for range n {
				e := harness.Must(newEvent(0))
				harness.Check(e.Record(s.Stream))
				harness.Check(e.Release())
			}
		}})
	}
}

// recordOnce times the calls after the first.
func recordOnce(t *harness.Trial, l *ourLayer) {
	s := l.openStream()
	e := l.finishedEvent(s, 0)
	t.Loop(func(n int) {
		for range n {
			harness.Check(e.RecordOnce(s))
		}
	})
}

func stats(streams int) feature {
	return func(t *harness.Trial, l *ourLayer) {
		for range streams {
			l.openStream()
		}
		t.Loop(func(n int) {
			for range n {
				harness.Expect(l.device.Stats().Streams == int64(streams), "Stats miscounts the streams")
			}
		})
	}
}
