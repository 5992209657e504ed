package bench

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/bench/locked"
	"github.com/tidemark/tidemark/bench/rig"
	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

const rigName = rig.Name

// rigKernel stands for every kernel: the rig's one dispatch takes no time.
var rigKernel = rig.Store(0, 0)

// rigRows are the common rows that need no other kernel.
var rigRows = []string{"RecordQuery", "Wake/kernel=empty", "PingPong/kernel=empty", "Record/against=", "Wake/against="}

// openRig starts the rig on the first NVIDIA GPU, in the context of the CUDA events that it is set against.
func openRig() (*platform, error) {
	gpu, err := openPlatform("cuda:0")
	if err != nil {
		return nil, fmt.Errorf("bench: the rig runs on an NVIDIA GPU: %w", err)
	}
	var context *cuda.Context
	driver, err := cuda.Load(cuda.CUDA)
	if err == nil {
		context, err = driver.PrimaryContext(0)
	}
	if err != nil {
		return nil, errors.Join(err, gpu.close())
	}
	r, err := rig.Open(context)
	if err != nil {
		return nil, errors.Join(err, context.Close(), gpu.close())
	}
	p := rigPlatform(r, gpu)
	p.close = func() error { return errors.Join(r.Close(), context.Close(), gpu.close()) }
	return p, nil
}

// rigPlatform's peer is the locked design on the rig. In rows named "against=cuda" it is a timed event of gpu.
func rigPlatform(r *rig.Rig, gpu *platform) *platform {
	return &platform{
		info:    r.Info(),
		driver:  gpu.driver,
		adapter: r.Adapter,
		launcher: func(_ *harness.Trial, s *pool.Stream, _ kernel) func() {
			ring := r.QueueOf(s)
			return func() { harness.Check(ring.Send(rigKernel)) }
		},
		synchronize: func(s *pool.Stream) { harness.Check(r.QueueOf(s).Synchronize()) },
		peer:        lockedPeer(func(t *harness.Trial) func() lockedStream { return lockedOnRig(t, r) }),
		only: func(row string) bool {
			return slices.ContainsFunc(rigRows, func(prefix string) bool { return under(prefix)(row) })
		},
		extend: func(c *catalog) { addRigRows(c, r, gpu.peer) },
		close:  r.Close,
	}
}

func lockedOnRig(t *harness.Trial, r *rig.Rig) func() lockedStream {
	made := make(chan rig.Signal, rig.MaxSignals)
	t.Cleanup(func() {
		for len(made) > 0 {
			(<-made).Free()
		}
	})
	signals := locked.NewSignals(func(bool) (locked.Signal, error) {
		signal, err := r.NewSignal()
		if err == nil {
			made <- signal
		}
		return signal, err
	})
	return func() lockedStream {
		s := locked.NewStream(signals, newRigRing(t, r), nil)
		return lockedStream{s, func(kernel) func() { return func() { s.Dispatch(rigKernel, nil) } }}
	}
}

// addRigRows sets a marker on an idle stream against a timed CUDA event, the
// only kind that sends its GPU anything. Ours is timed too, or has no stamp.
func addRigRows(c *catalog, r *rig.Rig, events opener) {
	alone := func(t *harness.Trial) layer {
		t.Around(func() func() {
			r.Rest()
			return func() {}
		})
		return events(t)
	}
	c.attachPacketFloor(func(t *harness.Trial) harness.Worker { return countedOnRig(t, r) })
	for _, family := range []string{"Record", "Wake"} {
		wait := family == "Wake"
		timed := repeatMarker(wait, func(s stream) (point, func()) {
			p := s.newPoint(pool.Timing)
			return p, func() { p.record(1) }
		})
		c.add(family+"/against=cuda/ours=timed", c.ours(usage{via: viaEvent}, timed), on("peer", alone, timed))
		c.add(family+"/against=cuda/ours=untimed", c.ours(usage{}, repeatMarker(wait, unsharedMarker)), on("peer", alone, timed))
		if !wait {
			c.add("Record/against=cuda/ours=dispatch+mark", c.ours(usage{}, repeatMarker(wait, markedDispatch)), on("peer", alone, timed))
		}
		c.attach(under(family+"/against="), plain("floor", func(t *harness.Trial) { t.Add(barePackets(t, r, wait)) }))
	}
}

// barePackets is what the ring and the bus cost with no event layer: a barrier, and perhaps a spin on its signal.
func barePackets(t *harness.Trial, r *rig.Rig, wait bool) harness.Worker {
	signal := harness.Must(r.NewSignal())
	t.Cleanup(signal.Free)
	ring, barrier := newRigRing(t, r), aql.Packet{Header: aql.BarrierAnd}
	if !wait {
		return harness.Worker{Loop: each(func() { harness.Check(ring.Send(barrier)) }), Drain: func() { harness.Check(ring.Synchronize()) }}
	}
	barrier.Completion = signal.Handle()
	return harness.Worker{Loop: each(func() {
		signal.Store(1)
		for harness.Check(ring.Send(barrier)); signal.Value() != 0; {
			harness.Check(t.Context().Err())
		}
	})}
}

// countedOnRig sends a kernel and a barrier that lowers a count, and loads the count.
func countedOnRig(t *harness.Trial, r *rig.Rig) harness.Worker {
	count := harness.Must(r.NewSignal())
	t.Cleanup(count.Free)
	count.Store(0)
	ring, barrier := newRigRing(t, r), aql.Packet{Header: aql.BarrierAnd.Widen(aql.ScopeSystem), Completion: count.Handle()}
	return harness.Worker{Drain: func() { harness.Check(ring.Synchronize()) }, Loop: each(func() {
		harness.Check(ring.Send(rigKernel))
		harness.Check(ring.Send(barrier))
		harness.Expect(count.Value() <= 0, "the count has risen")
	})}
}

// newRigRing returns a ring as deep as a stream's, which lives as long as the trial.
func newRigRing(t *harness.Trial, r *rig.Rig) *rig.Queue {
	return harness.Own(t, harness.Must(r.NewQueue(harness.Must(queue.AQLDepth(pool.QueueConfig{})))))
}

// repeatMarker sends one marker after another, and waits for each or only for the last.
func repeatMarker(wait bool, marker func(stream) (p point, send func())) workload {
	return func(t *harness.Trial, l layer) {
		s := l.newStream()
		p, send := marker(s)
		t.Add(harness.Worker{Drain: func() { p.wait(1) }, Loop: each(func() {
			if send(); wait {
				p.wait(1)
			}
		})})
	}
}

// markedDispatch is the usual way to an untimed marker. The dispatch's cost counts against it.
func markedDispatch(s stream) (point, func()) {
	launch, p := s.launcher(kernel{}), s.newPoint(0)
	return p, func() {
		launch()
		p.record(1)
	}
}

// unsharedMarker sends a barrier each time, where Mark would share the last one.
func unsharedMarker(s stream) (point, func()) {
	p := s.newPoint(0).(*markPoint)
	barrier := func(loan pool.Loan) error {
		binary.LittleEndian.PutUint32(loan.Packet[:], uint32(aql.BarrierAnd))
		return nil
	}
	return p, func() { p.mark = harness.Must(p.stream.Carry(barrier, 0)) }
}
