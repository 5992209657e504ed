package bench

import (
	"fmt"
	"time"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// addWaits adds the rows in which the host or a stream waits.
func (c *catalog) addWaits() {
	for _, u := range c.usages(viaMark) {
		for _, k := range []kernel{{}, {length: 20 * time.Microsecond}} {
			c.add(fmt.Sprintf("Wake/kernel=%v%v", k, u), c.versus(u, wake(k, 0)))
			c.add(fmt.Sprintf("PingPong/kernel=%v%v", k, u), c.versus(u, pingPong(k)))
		}
	}
	// "peer" is the driver's blocking wait. What the time exceeds 10 ms by is the launch and the waking.
	c.add("LongWait/kernel=10ms", c.ours(usage{}, longWait(0)),
		on("peer", c.peer, longWait(pool.Blocking)), on("peer-nonblocking", c.peer, longWait(0)))
}

// wake launches, records, and waits on the host.
func wake(k kernel, flags pool.Flags) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		launch, p := s.launcher(k), s.newPoint(flags)
		t.Loop(func(n int) {
			for range n {
				launch()
				p.record(1)
				p.wait(1)
			}
		})
	}
}

func longWait(flags pool.Flags) workload {
	return func(t *harness.Trial, l layer) {
		t.MinOps, t.ReportCPU = 4, true
		wake(kernel{length: 10 * time.Millisecond}, flags)(t, l)
	}
}

// pingPong launches on two streams in turn, each behind the other's last kernel. An operation is one kernel on each.
func pingPong(k kernel) workload {
	return func(t *harness.Trial, l layer) { t.Add(rally(l.newStream(), l.newStream(), k)) }
}

func rally(a, b stream, k kernel) harness.Worker {
	ping, pong := a.launcher(k), b.launcher(k)
	pinged, ponged := a.newPoint(0), b.newPoint(0)
	return harness.Worker{
		Loop: func(n int) {
			for range n {
				ping()
				pinged.record(1)
				pinged.block(b, 1)
				pong()
				ponged.record(1)
				ponged.block(a, 1)
			}
		},
		Drain: func() {
			b.drain()
			a.drain()
		},
	}
}
