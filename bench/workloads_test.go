package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestEveryWorkloadOnTheDevice(t *testing.T) {
	for _, name := range slices.Compact([]string{"cpu", cmp.Or(os.Getenv("TIDEMARK_DEVICE"), "cpu")}) {
		t.Run(name, func(t *testing.T) { tryEveryWorkload(t, must[*platform](t)(openPlatform(name))) })
	}
}

func TestEveryWorkloadOnTheCUDAFake(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the fake tells threads apart only on Linux")
	}
	fake := cudatest.New(cuda.CUDA)
	open := func(variant string) (pool.Adapter, error) {
		return queue.OpenDriver(fake.Driver(), 0, queue.Config{Variant: variant})
	}
	probe := must[pool.Adapter](t)(open("default"))
	info := probe.Traits().Info
	if err := probe.Close(false); err != nil {
		t.Fatal(err)
	}
	p := must[*platform](t)(cudaPlatform(info, fake.Driver(), 0, puregoCUDAEvents))
	p.adapter = open
	tryEveryWorkload(t, p)
	if err := fake.Check(); err != nil {
		t.Error(err)
	}
}

// tryEveryWorkload takes two tiny samples of each variant, and closes the platform.
func tryEveryWorkload(t *testing.T, p *platform) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	benchmarks := string(must[[]byte](t)(os.ReadFile("bench_test.go")))
	// These differ from their neighbours only by a number, and take long to set up.
	huge := regexp.MustCompile(`marks=100000|waiters=10000|streams=256|period=256|goroutines=12`)
	names := map[string]bool{}
	for _, row := range p.rows(true) {
		if !strings.Contains(benchmarks, "func Benchmark"+familyOf(row.Name)+"(") {
			t.Errorf("go test has no benchmark for %s", row.Name)
		}
		for _, variant := range row.Variants {
			name := row.FullName(variant)
			if names[name] {
				t.Errorf("%s is there twice", name)
			}
			names[name] = true
			if !huge.MatchString(name) {
				if err := try(t.Context(), variant); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
	for _, row := range p.rows(false) {
		if name := row.FullName(row.Variants[0]); !names[name] {
			t.Errorf("the wide set lacks %s", name)
		}
	}
	if err := p.close(); err != nil {
		t.Error(err)
	}
}

func try(ctx context.Context, variant harness.Variant) error {
	trial, err := harness.Start(ctx, variant)
	if err != nil {
		return err
	}
	trial.MinOps = min(trial.MinOps, 40) // past the age at which a lazy allocator waits
	if trial.ReportCPU {
		trial.MinOps = 1
	}
	for range 2 {
		_, _ = trial.Sample(1) // Close returns the failure too
	}
	return trial.Close()
}

func TestRunWritesWhatTheTableReads(t *testing.T) {
	var out, table strings.Builder
	var progress []int
	err := Run(t.Context(), &out, Config{
		Device: "cpu", Run: regexp.MustCompile("^QueryDone/goroutines=1/"), Time: 100 * time.Microsecond,
		Progress: func(done, total int) { progress = append(progress, done, total) },
	})
	if err != nil || !slices.Equal(progress, []int{0, 1, 1, 1}) {
		t.Fatalf("error %v, progress %v", err, progress)
	}
	results := must[*benchstat.Results](t)(benchstat.Read(strings.NewReader(out.String()), "out"))
	if err := benchstat.Variants(results).WriteText(&table); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"QueryDone/goroutines=1", "locked design", "speed vs peer", "p99", "the time of floor-mutex"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("no %q in\n%s", want, &table)
		}
	}
}

func TestRunRefusesBadInput(t *testing.T) {
	for want, config := range map[string]Config{
		"no benchmark on cpu matches": {Device: "cpu", Run: regexp.MustCompile("Nothing")},
		"of the wide set":             {Device: "cpu", Run: regexp.MustCompile("^Stats")},
		"must not be negative":        {Device: "cpu", Rounds: -1},
		"a device is named":           {Device: "abacus"},
	} {
		if err := Run(t.Context(), io.Discard, config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCancellingEndsARunBehindAShutGate(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	err := Run(ctx, io.Discard, Config{Device: "cpu", Run: regexp.MustCompile("polling=held"), Rounds: 1 << 20})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// neverPolledDone is a point that only a wait finds done.
type neverPolledDone struct {
	point
	records, waits *int
}

func (p neverPolledDone) record(int)    { *p.records++ }
func (p neverPolledDone) poll(int) bool { return false }
func (p neverPolledDone) wait(int)      { *p.waits++ }
func (p neverPolledDone) release()      {}

type slowStream struct {
	stream
	records, waits int
}

func (s *slowStream) newPoint(pool.Flags) point {
	return neverPolledDone{records: &s.records, waits: &s.waits}
}

func TestTheAllocatorTakesEachBlockBackInTime(t *testing.T) {
	for _, p := range []policy{eager(1), eager(4), patient(1), patient(16)} {
		s := &slowStream{}
		a := newAllocator(s, func() {}, p)
		for turn := 1; turn <= 1000; turn++ {
			a.run(1)
			guarded, due := turn/p.every*p.records, max(0, turn-p.waitAge+p.every-1)/p.every*p.records
			if s.records != guarded || s.waits != due {
				t.Fatalf("%+v, turn %d: %d records and %d waits, want %d and %d", p, turn, s.records, s.waits, guarded, due)
			}
		}
	}
}
