// Command rates measures how far "tidemark compare --base --fail-over 10%" can
// be trusted on this machine: how often it fails a revision compared with
// itself, and how often it finds one benchmark in ten doing 20% more work.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/benchstat/revision"
	"github.com/tidemark/tidemark/internal/scratchrepo"
)

//go:embed testdata/subject_test.go
var subject string

const limit = benchstat.Limit(0.10)

var (
	trials    = flag.Int("trials", 100, "comparisons of each kind")
	rounds    = flag.Int("count", 10, "samples for each benchmark and side")
	benchTime = flag.Duration("benchtime", 2*time.Millisecond, "length of one sample")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := measure(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// A tally counts the comparisons that came out each way.
type tally struct{ alarms, found int }

func measure(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tidemark-rates-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := scratchrepo.Create(dir, scratchrepo.Files{"subject_test.go": subject}); err != nil {
		return err
	}
	config := revision.Config{Dir: dir, Base: "HEAD", Rounds: *rounds, BenchTime: *benchTime, Limit: new(limit)}
	same, err := revision.Build(ctx, config)
	if err != nil {
		return err
	}
	defer same.Close()
	planted := strings.Replace(subject, "planted = false", "planted = true", 1)
	if err := scratchrepo.Write(dir, scratchrepo.Files{"subject_test.go": planted}); err != nil {
		return err
	}
	slower, err := revision.Build(ctx, config)
	if err != nil {
		return err
	}
	defer slower.Close()

	var whole, firstLook tally
	for trial := range *trials {
		control, err := same.Compare(ctx)
		if err != nil {
			return err
		}
		slowed := control.Pairs()[trial%len(control.Pairs())].Name
		if err := os.Setenv("SLOWED", "Benchmark"+slowed); err != nil {
			return err
		}
		treated, err := slower.Compare(ctx)
		if err != nil {
			return err
		}
		before := whole
		whole.add(control.Comparison, treated.Comparison, slowed)
		firstLook.add(firstRounds(control), firstRounds(treated), slowed)
		log.Printf("trial %d: false alarm %t; slowed %s, found %t", trial+1, whole.alarms > before.alarms, slowed, whole.found > before.found)
	}
	fmt.Printf("with the confirming rounds: %v\nfirst %d rounds alone: %v\n", whole, *rounds, firstLook)
	return nil
}

// add counts a find only if the verdict names the benchmark that was slowed.
func (t *tally) add(control, treated *benchstat.Comparison, slowed string) {
	if errors.Is(control.Check(limit), benchstat.ErrRegression) {
		t.alarms++
	}
	if slices.ContainsFunc(treated.Changes, func(ch benchstat.Change) bool {
		return ch.Name == slowed && ch.Unit == benchstat.TimeUnit && treated.Finding(ch, limit) == benchstat.Regression
	}) {
		t.found++
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d false alarms in %d, %d slowdowns found in %d", t.alarms, *trials, t.found, *trials)
}

// firstRounds drops the confirming rounds from outcome's samples, and compares the rest.
func firstRounds(outcome *revision.Outcome) *benchstat.Comparison {
	for _, b := range slices.Concat(outcome.Old.Benchmarks, outcome.New.Benchmarks) {
		for unit, samples := range b.Samples {
			b.Samples[unit] = samples[:*rounds]
		}
	}
	return benchstat.Compare(outcome.Old, outcome.New)
}
