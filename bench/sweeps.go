package bench

import (
	"fmt"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// addSweeps adds the remaining operations, the extremes of scale, and shapes of use that nothing was tuned for.
func (c *catalog) addSweeps() {
	for _, u := range c.usages() {
		for _, g := range c.goroutines() {
			c.add(crowded("Record", u, g), c.versus(u, record(g, 0)))
			c.add(crowded("WaitDone", u, g), c.versus(u, waitDone(g)), loadFloor(g))
			c.add(crowded("AwaitDone", u, g), c.versus(u, awaitDone(g)), loadFloor(g))
		}
		c.add(fmt.Sprint("QueryUnpolled", u), c.versus(u, queryPending(1, false)), mutexFloor(1))
	}
	for _, u := range []usage{{}, {via: viaEvent}} {
		for _, streams := range []int{1, 16, 256} {
			c.add(fmt.Sprintf("Streams%v/streams=%d", u, streams), c.versus(u, acrossStreams(streams)))
		}
		for _, marks := range []int{1, 100, 100_000} {
			c.add(fmt.Sprintf("InFlight%v/marks=%d", u, marks), c.versus(u, ahead(kernel{}, marks, false)))
		}
		c.add(fmt.Sprint("Cold", u), c.cold(u))
		c.add(fmt.Sprint("Burst", u), c.versus(u, burst(64, 20*time.Millisecond)))
	}
	// A thread for each waiter would pass Go's limit, so the peer has one waiter tell the others.
	for _, count := range []int{1, 100, 10_000} {
		c.add(fmt.Sprint("Waiters/waiters=", count), c.ours(usage{}, waiters(count, false)), on("peer", c.peer, waiters(count, true)))
	}
	const us = time.Microsecond
	c.addThroughput("uneven", kernel{}, kernel{length: 100 * us}, kernel{}, kernel{}, kernel{length: 5 * us}, kernel{length: 20 * us}, kernel{})
	for _, period := range []int{1, 16, 256} {
		c.add(fmt.Sprint("ChangeOver/period=", period), c.versus(usage{}, changeOver(period)))
	}
	c.add("Wake/kernel=200us", c.versus(usage{}, wake(kernel{length: 200 * us}, 0)))
	c.add("Wake/kernel=20us/flags=blocking", c.versus(usage{}, wake(kernel{length: 20 * us}, pool.Blocking)))
	for _, k := range []kernel{{}, {length: 20 * us}} {
		c.add(fmt.Sprintf("PingPong/kernel=%v/via=lazy", k), c.versus(usage{via: viaLazyMark}, pingPong(k)))
	}
	c.add("Sync", c.versus(usage{}, launchAndSync(0)))
	c.add("Sync/pause=2ms", c.versus(usage{}, launchAndSync(2*time.Millisecond)))
	c.add("SyncIdle", c.versus(usage{}, syncIdle))
	c.add("Gate", c.versus(usage{}, gate))
	c.add("StreamOpenClose", c.versus(usage{}, streamOpenClose))
	c.addPacing()
	c.addOpenAndClose()
}

func waitDone(goroutines int) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		for range goroutines {
			t.Loop(finished(s, 0).wait)
		}
	}
}

func awaitDone(goroutines int) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		for range goroutines {
			p, waiter := finished(s, 0), l.newStream()
			t.Add(harness.Worker{Loop: func(n int) { p.block(waiter, n) }, Drain: waiter.drain})
		}
	}
}

// acrossStreams has one goroutine take an allocator's turn on each of many streams.
func acrossStreams(count int) workload {
	return func(t *harness.Trial, l layer) {
		allocators := make([]*allocator, count)
		for i := range allocators {
			s := l.newStream()
			allocators[i] = newAllocator(s, s.launcher(kernel{}), policy{records: 1, every: 1, waitAge: 32})
		}
		next := 0
		t.MinOps = 4 * count
		t.Add(harness.Worker{
			Loop: func(n int) {
				for range n {
					allocators[next].run(1)
					next = (next + 1) % count
				}
			},
			Drain: func() {
				for _, a := range allocators {
					a.drain()
				}
			},
		})
	}
}

// burst is a batch after the device has idled.
func burst(launches int, idle time.Duration) workload {
	return func(t *harness.Trial, l layer) {
		t.Add(harness.Worker{Prepare: func() { time.Sleep(idle) }, Loop: each(batchOn(l.newStream(), kernel{}, launches))})
	}
}

// waiters times from the opening of a gate until so many goroutines that waited behind it have returned.
func waiters(count int, relayed bool) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		launch, p := s.launcher(kernel{}), s.newPoint(pool.Blocking)
		var open func()
		joins := make([]func(), count)
		t.Add(harness.Worker{
			Prepare: func() {
				open = s.hold()
				launch()
				p.record(1)
				wait := func() { p.wait(1) }
				if relayed {
					wait = relay(wait)
				}
				var started sync.WaitGroup
				started.Add(count)
				for i := range joins {
					joins[i] = t.Go(func() {
						started.Done()
						wait()
					})
				}
				started.Wait()
				time.Sleep(time.Millisecond) // for the last of them to fall asleep
			},
			Loop: func(int) {
				open()
				for _, join := range joins {
					join()
				}
			},
		})
	}
}

// relay has the first caller wait, and the others wait for a channel that it closes.
func relay(wait func()) func() {
	var claimed atomic.Bool
	done := make(chan struct{})
	return func() {
		if claimed.Swap(true) {
			<-done
			return
		}
		defer close(done)
		wait()
	}
}

// changeOver has a stream be polled for so many turns, then awaited for as many. An
// operation is one turn of each kind. A long period shows the cost without the changing.
func changeOver(period int) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		polling, awaiting := newAllocator(s, s.launcher(kernel{}), eager(1)), rally(s, l.newStream(), kernel{})
		turn := 0
		t.MinOps = period
		t.Add(harness.Worker{Drain: awaiting.Drain, Loop: func(n int) {
			for range 2 * n {
				if turn++; turn/period%2 == 0 {
					polling.run(1)
				} else {
					awaiting.Loop(1)
				}
			}
		}})
	}
}

// launchAndSync pauses, untimed, before each turn.
func launchAndSync(pause time.Duration) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		launch := s.launcher(kernel{})
		worker := harness.Worker{Loop: each(func() {
			launch()
			s.sync()
		})}
		if pause > 0 {
			worker.Prepare, t.MinOps = func() { time.Sleep(pause) }, 8
		}
		t.Add(worker)
	}
}

func syncIdle(t *harness.Trial, l layer) { t.Loop(each(l.newStream().sync)) }

// gate shuts a gate, opens it, and waits for the stream to pass it.
func gate(t *harness.Trial, l layer) {
	s := l.newStream()
	t.Loop(each(func() {
		s.hold()()
		s.sync()
	}))
}
