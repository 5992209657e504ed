package queuetest

import (
	"github.com/tidemark/tidemark/internal/usage"
	"github.com/tidemark/tidemark/pool"
)

var recycleCases = []testCase{
	{"recycle/rounds-with-no-host-wait-level-off", plain, roundsLevelOff},
	{"recycle/idle-signals-fall-to-the-cap", plain, signalsFallToCap},
}

func (r *rig) signals() int64 { return r.device.Stats().Signals }

// Calls pace the host, so that a queue with no bound cannot excuse growth. They are not waits or queries.
func roundsLevelOff(r *rig) {
	const batch = 50
	a, b, e := r.stream(), r.stream(), r.event(0)
	rounds := func(count int) {
		for i := range count {
			ok(e.Record(a))
			ok(e.Block(b))
			r.stamp(b)
			a, b = b, a
			if i%batch == batch-1 {
				r.until(flag(a).Load)
			}
		}
	}
	rounds(10 * batch)
	memory := usage.Memory()
	rounds(r.size(3000, 1_000_000))
	require(r.signals() <= 40*batch, "%d signals exist, with at most %d rounds in flight", r.signals(), batch)
	r.settles("bytes gained", 2<<20, func() int64 { return usage.Memory() - memory })
}

// A few events of each burst stay alive. Nobody waits or queries.
func signalsFallToCap(r *rig) {
	const (
		idle, kinds = 4, 8 // the cap is for each kind of signal, and no adapter has more kinds
		survivors   = 3
	)
	r.configure(pool.Config{Limits: pool.Limits{IdleSignals: idle}})
	s, other := r.stream(), r.stream()
	base, bursts := r.signals(), r.size(2, 10)
	for range bursts {
		gate := r.hold(s)
		ok(other.Await(must(s.Mark())))
		events := times(r.size(240, 10_000), func(i int) pool.Event {
			if i == 200 {
				gate.Open()
			}
			return r.recorded(s, pool.Timing)
		})
		require(r.signals() >= 200, "%d signals serve %d timed events", r.signals(), len(events))
		for i, e := range events {
			if i%(len(events)/survivors+1) != 0 {
				ok(e.Release())
			}
		}
	}
	r.settles("signals", base+idle*kinds+int64(bursts*survivors), r.signals)
	equal("LiveEvents", r.device.Stats().LiveEvents, int64(bursts*survivors))
	r.wait(r.recorded(s, pool.Timing))
}
