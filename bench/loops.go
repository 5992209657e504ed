package bench

import (
	"fmt"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// saxpy moves 12 MiB, which takes an H100 a few microseconds.
var saxpy = kernel{elements: 1 << 20}

// addLoops adds the rows that launch a kernel in each turn. Their "floor" is the bare launch.
func (c *catalog) addLoops() {
	for _, u := range c.usages(viaMark) {
		for _, g := range c.goroutines(1, 4, 12) {
			c.add(crowded("Allocator/blocks=1", u, g), c.versus(u, allocate(g, eager(1))), c.bare(g, kernel{}))
		}
	}
	// A mark is a value, so one serves all the blocks of a launch. "peer" has an event
	// for each block, as PyTorch does, and "default-each" takes a mark for each.
	for _, g := range c.goroutines(1, 4, 12) {
		shared, apart := allocate(g, eager(1)), allocate(g, eager(4))
		c.add(crowded("Allocator/blocks=4", usage{}, g),
			c.ours(usage{}, shared), on("default-each", c.tidemark("default", usage{}), apart),
			on("peer", c.peer, apart), on("peer-shared", c.peer, shared), c.bare(g, kernel{}))
	}
	for _, g := range c.goroutines(1, 4, 12) {
		c.add(crowded("AllocatorLazy", usage{}, g), c.versus(usage{via: viaLazyMark}, allocate(g, patient(1))),
			on("peer-batched", c.peer, allocate(g, patient(16))), c.bare(g, kernel{}))
	}
	// NVIDIA's driver takes the lock that launches need to say that an event is done, but not to say that it is pending.
	c.add("BesidePollers/pollers=8/polling=done", c.versus(usage{}, besideDone(8)), c.bare(1, kernel{}))
	c.add("BesidePollers/pollers=8/polling=held", c.versus(usage{}, besideHeld(8)), c.bare(1, kernel{}))
	c.add("BesidePollers/pollers=8/polling=latest", c.versus(usage{via: viaEvent}, besideLatest(8)), c.bare(1, kernel{}))
	for _, k := range []kernel{{length: 5 * time.Microsecond}, {length: 20 * time.Microsecond}, {length: 200 * time.Microsecond}, saxpy} {
		c.addThroughput(k.String(), k)
	}
}

// addThroughput adds two rows that launch the kernels in turn, with a record after each.
func (c *catalog) addThroughput(name string, kernels ...kernel) {
	c.add(fmt.Sprintf("Throughput/kernel=%s/polled=no", name), c.versus(usage{}, unpolled(0, kernels...)), c.bare(1, kernels...))
	c.add(fmt.Sprintf("Throughput/kernel=%s/polled=yes", name), c.versus(usage{}, polled(kernels...)), c.bare(1, kernels...))
}

// inTurn returns a function that launches the next of the kernels.
func inTurn(s stream, kernels []kernel) func() {
	launches := make([]func(), len(kernels))
	for i, k := range kernels {
		launches[i] = s.launcher(k)
	}
	if len(launches) == 1 {
		return launches[0]
	}
	next := 0
	return func() {
		launches[next]()
		next = (next + 1) % len(launches)
	}
}

// bare has each goroutine launch on a stream of its own, and record nothing.
func (c *catalog) bare(goroutines int, kernels ...kernel) []harness.Variant {
	return on("floor", c.peer, func(t *harness.Trial, l layer) {
		t.MinOps = len(kernels)
		for range goroutines {
			s := l.newStream()
			launch := inTurn(s, kernels)
			t.Add(harness.Worker{Drain: s.drain, Loop: func(n int) {
				for range n {
					launch()
				}
			}})
		}
	})
}

// allocate gives each goroutine a stream and an allocator, with empty kernels.
func allocate(goroutines int, p policy) workload {
	return func(t *harness.Trial, l layer) {
		t.MinOps = 64 // long enough for blocks to come back before the drain
		for range goroutines {
			s := l.newStream()
			t.Add(newAllocator(s, s.launcher(kernel{}), p).worker())
		}
	}
}

func polled(kernels ...kernel) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		t.MinOps = len(kernels)
		t.Add(newAllocator(s, inTurn(s, kernels), eager(1)).worker())
	}
}

func unpolled(flags pool.Flags, kernels ...kernel) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		t.MinOps = len(kernels)
		t.Add(launchAndRecord(s, inTurn(s, kernels), s.newPoint(flags)))
	}
}

func launchAndRecord(s stream, launch func(), p point) harness.Worker {
	return harness.Worker{Drain: s.drain, Loop: func(n int) {
		for range n {
			launch()
			p.record(1)
		}
	}}
}

// besideDone launches and records while others poll finished points of another stream.
func besideDone(pollers int) workload {
	return func(t *harness.Trial, l layer) {
		unpolled(0, kernel{})(t, l)
		s := l.newStream()
		for range pollers {
			pollBeside(t, finished(s, 0))
		}
	}
}

// besideHeld launches and records while others poll pending points of another stream.
func besideHeld(pollers int) workload {
	return func(t *harness.Trial, l layer) {
		unpolled(0, kernel{})(t, l)
		for _, p := range pending(t, l, pollers, true) {
			pollBeside(t, p)
		}
	}
}

// besideLatest launches and records an event while others poll that event.
func besideLatest(pollers int) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		p := finished(s, 0)
		t.Add(launchAndRecord(s, s.launcher(kernel{}), p))
		for range pollers {
			pollBeside(t, p)
		}
	}
}

// pollBeside yields now and then, or a machine with few cores would time its scheduler.
func pollBeside(t *harness.Trial, p point) {
	t.Beside(func() {
		p.poll(256)
		runtime.Gosched()
	})
}
