package bench

import (
	"fmt"
	"runtime"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/bench/harness"
)

// addPacing adds the ways in which a host keeps from running far ahead of its device.
func (c *catalog) addPacing() {
	for _, k := range []kernel{{}, {length: 5 * time.Microsecond}, {length: 10 * time.Microsecond}, {length: 20 * time.Microsecond}} {
		for _, marks := range []int{2, 8} {
			c.add(fmt.Sprintf("Batch/kernel=%v/marks=%d", k, marks), c.versus(usage{}, batch(k, marks)))
		}
		for _, marks := range []int{1, 4} {
			c.add(fmt.Sprintf("Ahead/kernel=%v/marks=%d/by=wait", k, marks), c.versus(usage{}, ahead(k, marks, false)))
			c.add(fmt.Sprintf("Ahead/kernel=%v/marks=%d/by=query", k, marks), c.versus(usage{}, ahead(k, marks, true)))
		}
		c.add(fmt.Sprint("Reaper/kernel=", k), c.versus(usage{}, reaped(k, 32)))
	}
}

// batch launches and records so many times, and waits for the last.
func batch(k kernel, launches int) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		t.Loop(each(batchOn(s, k, launches)))
	}
}

func batchOn(s stream, k kernel, launches int) func() {
	p := s.newPoint(0)
	submit := launchAndRecord(s, s.launcher(k), p).Loop
	return func() {
		submit(launches)
		p.wait(1)
	}
}

// ahead keeps so many points that nobody has looked at, and waits or spins for the oldest
// in each turn. The depth of the device's queue bounds how many are still pending.
func ahead(k kernel, count int, spins bool) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		a := newAllocator(s, s.launcher(k), policy{records: 1, every: 1, pollAge: count, waitAge: count, spins: spins})
		a.run(count)
		t.Add(harness.Worker{Loop: a.run, Drain: s.drain})
	}
}

// reaped launches and records while another goroutine spins on the oldest of at most so many points.
func reaped(k kernel, count int64) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		launch, points := s.launcher(k), make([]point, count)
		for i := range points {
			points[i] = s.newPoint(0)
		}
		var recorded, finished atomic.Int64
		t.Beside(func() {
			if oldest := finished.Load(); oldest < recorded.Load() && pollAWhile(points[oldest%count]) {
				finished.Inc()
			} else {
				runtime.Gosched()
			}
		})
		t.Add(harness.Worker{Drain: s.drain, Loop: each(func() {
			for recorded.Load()-finished.Load() == count {
				harness.Check(t.Context().Err())
				runtime.Gosched()
			}
			launch()
			points[recorded.Load()%count].record(1)
			recorded.Inc()
		})})
	}
}

// pollAWhile gives up in time for its caller to yield, which a machine with few cores needs.
func pollAWhile(p point) (done bool) {
	for range 64 {
		if p.poll(1) {
			return true
		}
	}
	return false
}
