package bench

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
)

// On AMD's GPUs, hsa and hip are both set against HIP's own events. The
// benchmarks carry no AMD machine code, so only rows that time the host's calls
// run. Work is a write-value on a HIP stream, and an empty packet on an HSA queue.
func init() {
	platforms["hip"] = hipPlatform
	platforms["hsa"] = hsaPlatform
}

var amdFamilies = []string{
	"QueryDone", "QueryPending", "AcquireRelease", "LazyMark", "Record", "RecordAfterWork", "WaitDone", "AwaitDone", "Elapsed",
}

func hipPlatform(info pool.Info, index int) (*platform, error) {
	driver, err := cuda.Load(cuda.HIP)
	if err != nil {
		return nil, err
	}
	version, err := driver.Version()
	if err != nil {
		return nil, err
	}
	context, err := driver.PrimaryContext(index)
	if err != nil {
		return nil, err
	}
	memory, err := context.NewHostMemory(1)
	if err != nil {
		return nil, errors.Join(err, context.Close())
	}
	release := func() error { return errors.Join(memory.Close(), context.Close()) }
	events := cudaEvents{context, func(_ *harness.Trial, s cuda.Stream, _ kernel) func() {
		return func() { harness.Check(context.WriteValue(s, memory.Address(0), 1)) }
	}}
	peer, err := bestCUDAEvents(events)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	api := func(*harness.Trial) cudaEventAPI { return peer.events }
	return &platform{
		info:   info,
		driver: fmt.Sprintf("HIP %d.%d, peer called through %s", version/10_000_000, version/100_000%100, peer.through),
		launcher: func(t *harness.Trial, s *pool.Stream, k kernel) func() {
			return events.launcher(t, cuda.Stream(s.Native()), k)
		},
		peer:     pooledPeer(api),
		unpooled: unpooledPeer(api),
		extend:   addAMDRows,
		only:     func(row string) bool { return slices.Contains(amdFamilies, familyOf(row)) },
		close:    release,
	}, nil
}

func hsaPlatform(info pool.Info, index int) (*platform, error) {
	runtime, err := hsa.Load()
	if err != nil {
		return nil, err
	}
	p, err := hipPlatform(info, index)
	if err != nil {
		return nil, fmt.Errorf("its peer is HIP: %w", err)
	}
	p.launcher = func(t *harness.Trial, s *pool.Stream, _ kernel) func() {
		queue := ffi.Pointer[hsa.Queue](s.Native())
		return func() {
			for !runtime.TrySubmit(queue, aql.Packet{Header: aql.BarrierAnd}) {
				harness.Check(t.Context().Err())
			}
		}
	}
	return p, nil
}

func addAMDRows(c *catalog) {
	const streams = 4 // HIP's hardware queues
	for _, u := range c.usages(viaMark, viaEvent) {
		c.add(fmt.Sprintf("RecordAfterWork%v/records=%d", u, streams), c.versus(u, recordAfterWork(streams)))
	}
	if !c.wide { // the wide set has them
		for _, u := range c.usages(viaMark, viaEvent) {
			c.add(crowded("AwaitDone", u, 1), c.versus(u, awaitDone(1)))
		}
		c.add("Elapsed", c.versus(usage{via: viaEvent}, elapsed))
	}
}

// recordAfterWork times one record on each of several streams that have just
// been given work. The work is not timed, since it differs between the sides.
func recordAfterWork(streams int) workload {
	return func(t *harness.Trial, l layer) {
		var (
			launches []func()
			points   []point
		)
		for range streams {
			s := l.newStream()
			launches, points = append(launches, s.launcher(kernel{})), append(points, finished(s, 0))
		}
		t.MinOps = 64
		t.Add(harness.Worker{
			Prepare: func() {
				for _, p := range points {
					p.wait(1) // behind a backlog, a record of HIP's waits for the GPU
				}
				for _, launch := range launches {
					launch()
				}
			},
			Loop: each(func() {
				for _, p := range points {
					p.record(1)
				}
			}),
		})
	}
}
