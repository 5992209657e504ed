package harness

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/loov/hrtime"

	"github.com/tidemark/tidemark/internal/usage"
	"go.uber.org/atomic"
)

const (
	// lapTime is how long a batch should take. Reading the clock adds about 1% to that.
	lapTime = 5 * time.Microsecond
	// maxLaps bounds the memory of a long sample.
	maxLaps = 1 << 16
)

// A Sample is one measurement of a trial.
type Sample struct {
	Ops     int
	Elapsed time.Duration // untimed preparation included
	// Metrics are these, in order:
	//   - ns/op, the elapsed time over the operations of all workers, as in [testing.B.RunParallel];
	//   - p50-ns and p99-ns, of an operation as its own worker sees it, averaged within each batch;
	//   - allocs/op, of the whole process;
	//   - cpu-percent, if the trial asks for it.
	Metrics []Metric
}

// A Metric is a value with its unit.
type Metric struct {
	Value float64
	Unit  string
}

// A stint is one worker's part of a sample.
type stint struct {
	start, end time.Duration
	prepared   time.Duration // spent in Prepare
	laps       []float64     // nanoseconds for each operation, batch by batch
}

// Sample times about ops operations.
func (t *Trial) Sample(ops int) (sample Sample, err error) {
	defer t.watch(ops)()
	t.guard(func() {
		for _, begin := range t.arounds {
			end := begin()
			defer t.guard(end)
		}
		sample = t.measure(max(t.MinOps, ops/len(t.workers)))
	})
	return sample, t.err()
}

func (t *Trial) measure(each int) Sample {
	stints := make([]stint, len(t.workers))
	batch := max(t.batch, each/maxLaps)
	var (
		group   sync.WaitGroup
		arrived atomic.Int64
		begin   = make(chan struct{})
	)
	for i, worker := range t.workers {
		laps := make([]float64, 0, each/batch+1)
		group.Go(func() {
			<-begin
			// Waking a thread can take longer than a short sample, so the workers meet once awake.
			for arrived.Inc(); arrived.Load() < int64(len(stints)); {
				runtime.Gosched()
			}
			t.guard(func() { stints[i] = worker.run(each, batch, laps) })
		})
	}
	allocations, busy, began := allocationCount(), Must(usage.CPU()), hrtime.Now()
	close(begin)
	group.Wait()
	share := float64(Must(usage.CPU())-busy) / float64(hrtime.Since(began))
	allocations = allocationCount() - allocations
	Check(t.err())

	all, ops := merge(stints), each*len(stints)
	elapsed := max(all.end-all.start, 1)
	median := quantile(all.laps, 0.5)
	t.batch, t.pace = max(1, int(float64(lapTime)/max(median, 0.1))), float64(elapsed)/float64(ops)
	sample := Sample{Ops: ops, Elapsed: elapsed, Metrics: []Metric{
		{float64(elapsed-all.prepared) / float64(ops), "ns/op"},
		{median, "p50-ns"},
		{quantile(all.laps, 0.99), "p99-ns"},
		{float64(allocations / uint64(ops)), "allocs/op"},
	}}
	if t.ReportCPU {
		sample.Metrics = append(sample.Metrics, Metric{100 * share, "cpu-percent"})
	}
	return sample
}

func (w Worker) run(ops, batch int, laps []float64) (s stint) {
	if w.Prepare != nil {
		batch = 1
	}
	if w.Around != nil {
		defer w.Around()()
	}
	s.start = hrtime.Now()
	for last := s.start; ops > 0; ops -= batch {
		if w.Prepare != nil {
			w.Prepare()
			now := hrtime.Now()
			s.prepared, last = s.prepared+now-last, now
		}
		n := min(ops, batch)
		w.Loop(n)
		now := hrtime.Now()
		laps, last = append(laps, float64(now-last)/float64(n)), now
	}
	if w.Drain != nil {
		w.Drain()
	}
	s.end, s.laps = hrtime.Now(), laps
	return s
}

// merge returns the span of all stints, with their laps sorted.
func merge(stints []stint) stint {
	all := stints[0]
	for _, s := range stints[1:] {
		all.start, all.end, all.laps = min(all.start, s.start), max(all.end, s.end), append(all.laps, s.laps...)
	}
	slices.Sort(all.laps)
	return all
}

func quantile(sorted []float64, q float64) float64 { return sorted[int(q*float64(len(sorted)))] }

func allocationCount() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}
