package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/perf/benchfmt"
)

// A Fact is a configuration line, such as the device that a run measured.
type Fact struct{ Key, Value string }

// A Schedule says how long to measure.
type Schedule struct {
	Rounds   int           // samples of each variant
	Time     time.Duration // the length of a sample
	Progress func(done, total int)
}

// Select returns the variants whose full names, with "Benchmark" before them or not, match.
func Select(rows []Row, match *regexp.Regexp) (chosen []Row) {
	for _, row := range rows {
		row.Variants = slices.DeleteFunc(slices.Clone(row.Variants), func(v Variant) bool {
			return !match.MatchString(row.FullName(v)) && !match.MatchString("Benchmark"+row.FullName(v))
		})
		if len(row.Variants) > 0 {
			chosen = append(chosen, row)
		}
	}
	return chosen
}

// Run measures the rows and writes them in Go's benchmark format, each as it
// ends. A row that fails is left out, and is named in the error after the rest have run.
func Run(ctx context.Context, w io.Writer, facts []Fact, rows []Row, schedule Schedule) error {
	result := benchfmt.Result{}
	for _, fact := range slices.Concat(machineFacts(), facts) {
		result.Config = append(result.Config, benchfmt.Config{Key: fact.Key, Value: []byte(fact.Value), File: true})
	}
	writer := benchfmt.NewWriter(w)
	var failures []error
	for i, row := range rows {
		schedule.Progress(i, len(rows))
		samples, err := schedule.interleave(ctx, row)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		for i, variant := range row.Variants {
			result.Name = benchfmt.Name(row.FullName(variant) + processorSuffix())
			if err := write(writer, &result, samples[i]); err != nil {
				return err
			}
		}
	}
	schedule.Progress(len(rows), len(rows))
	return errors.Join(failures...)
}

// interleave takes one sample of each variant in turn, round after round, so
// that a drift of the machine falls on all of them alike. Each round starts one variant later.
func (s Schedule) interleave(ctx context.Context, row Row) (samples [][]Sample, err error) {
	named := func(i int, err error) error { return fmt.Errorf("%s: %w", row.FullName(row.Variants[i]), err) }
	count := len(row.Variants)
	trials, ops := make([]*Trial, count), make([]int, count)
	for i, variant := range row.Variants {
		if trials[i], err = Start(ctx, variant); err != nil {
			return nil, named(i, err)
		}
		defer func() {
			if failed := trials[i].Close(); failed != nil && err == nil {
				err = named(i, failed)
			}
		}()
		if ops[i], err = s.warm(trials[i]); err != nil {
			return nil, named(i, err)
		}
	}
	runtime.GC()
	samples = make([][]Sample, count)
	for turn := 0; turn < s.Rounds*count && ctx.Err() == nil; turn++ {
		i := (turn + turn/count) % count
		sample, err := trials[i].Sample(ops[i])
		if err != nil {
			return nil, named(i, err)
		}
		samples[i], ops[i] = append(samples[i], sample), s.fit(sample)
	}
	return samples, nil
}

// warm discards samples until one is long enough to go by, and returns how many operations fill the next.
func (s Schedule) warm(t *Trial) (ops int, err error) {
	for first := true; ; first = false {
		sample, err := t.Sample(ops)
		if err != nil {
			return 0, err
		}
		ops = s.fit(sample)
		// The first sample pays for what is made on first use.
		if !first && sample.Elapsed >= s.Time/4 || t.ctx.Err() != nil {
			return ops, nil
		}
	}
}

func (s Schedule) fit(last Sample) (ops int) {
	const fastestGrowth = 20
	return int(float64(last.Ops) * min(fastestGrowth, float64(s.Time)/float64(last.Elapsed)))
}

func write(writer *benchfmt.Writer, result *benchfmt.Result, samples []Sample) error {
	for _, sample := range samples {
		result.Iters, result.Values = sample.Ops, result.Values[:0]
		for _, metric := range sample.Metrics {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(metric.Value, 'g', 5, 64), 64)
			result.Values = append(result.Values, benchfmt.Value{Value: rounded, Unit: metric.Unit})
		}
		if err := writer.Write(result); err != nil {
			return err
		}
	}
	return nil
}

// machineFacts are the lines that go test writes too.
func machineFacts() []Fact {
	return []Fact{{"goos", runtime.GOOS}, {"goarch", runtime.GOARCH}, {"cpu", cpuid.CPU.BrandName}}
}

// processorSuffix ends a name as go test does.
func processorSuffix() string {
	if n := runtime.GOMAXPROCS(0); n > 1 {
		return "-" + strconv.Itoa(n)
	}
	return ""
}
