package bench

import (
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// addCalls adds the rows that time one call, or two.
func (c *catalog) addCalls() {
	for _, u := range c.usages(viaMark, viaEvent) {
		for _, g := range c.goroutines(1, 12) {
			c.add(crowded("QueryDone", u, g), c.versus(u, queryDone(g)), loadFloor(g), mutexFloor(g))
		}
	}
	for _, u := range c.usages(viaMark) {
		for _, g := range c.goroutines(1, 12) {
			c.add(crowded("QueryPending", u, g), c.versus(u, queryPending(g, true)), mutexFloor(g))
		}
	}
	for _, g := range c.goroutines(1, 12) {
		c.add(crowded("AcquireRelease", usage{}, g),
			c.versus(usage{}, acquireRelease(g)), on("peer-create", c.unpooled, acquireRelease(g)), mutexFloor(g))
	}
	for _, g := range c.goroutines(1) {
		c.add(crowded("LazyMark", usage{}, g), c.versus(usage{via: viaLazyMark}, record(g, 0)), mutexFloor(g))
	}
	for _, u := range c.usages(viaMark) {
		for _, g := range c.goroutines(1, 12) {
			c.add(crowded("RecordQuery/work=none", u, g), c.versus(u, recordQuery(g, false)))
			c.add(crowded("RecordQuery/work=kernel", u, g), c.versus(u, recordQuery(g, true)))
		}
	}
}

// finished returns a point that was recorded after a kernel and has been waited for.
func finished(s stream, flags pool.Flags) point {
	p := s.newPoint(flags)
	s.launcher(kernel{})()
	p.record(1)
	p.wait(1)
	s.drain()
	return p
}

// queryDone has each goroutine query a finished point of its own, all on one stream.
func queryDone(goroutines int) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		for range goroutines {
			p := finished(s, 0)
			t.Loop(func(n int) { harness.Expect(p.poll(n), "a finished point is pending") })
		}
	}
}

// forgetting is more records than a stream remembers having been polled for.
const forgetting = 16

// pending returns points on one stream that stand behind a shut gate during each
// sample. The stream's earlier points have been polled, or have not.
func pending(t *harness.Trial, l layer, count int, polled bool) []point {
	s := l.newStream()
	launch, earlier := s.launcher(kernel{}), s.newPoint(0)
	points := make([]point, count)
	for i := range points {
		points[i] = s.newPoint(0)
	}
	t.Around(func() func() {
		if !polled {
			earlier.record(forgetting)
		}
		open := s.hold()
		if polled {
			earlier.record(1)
			earlier.poll(2 * pool.MaxPolls)
		}
		for _, p := range points {
			launch()
			p.record(1)
			if polled {
				p.poll(2 * pool.MaxPolls)
			}
		}
		return func() {
			open()
			s.sync()
		}
	})
	return points
}

// queryPending has each goroutine query a pending point of its own, all on one stream.
func queryPending(goroutines int, polled bool) workload {
	return func(t *harness.Trial, l layer) {
		for _, p := range pending(t, l, goroutines, polled) {
			t.Loop(func(n int) { harness.Expect(!p.poll(n), "a point behind a shut gate is done") })
		}
	}
}

func acquireRelease(goroutines int) workload {
	return func(t *harness.Trial, l layer) {
		for range goroutines {
			t.Loop(l.cycle)
		}
	}
}

// record has each goroutine record again and again on one stream, with no work in between.
func record(goroutines int, flags pool.Flags) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		for range goroutines {
			t.Add(harness.Worker{Loop: s.newPoint(flags).record, Drain: s.drain})
		}
	}
}

// recordQuery has each goroutine record on one stream and query once, after an empty kernel or after nothing.
func recordQuery(goroutines int, work bool) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		for range goroutines {
			launch, p := s.launcher(kernel{}), s.newPoint(0)
			t.Add(harness.Worker{Drain: s.drain, Loop: func(n int) {
				for range n {
					if work {
						launch()
					}
					p.record(1)
					p.poll(1)
				}
			}})
		}
	}
}
