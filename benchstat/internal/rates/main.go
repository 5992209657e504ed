// Command rates measures how far "tidemark compare --base --fail-over 10%" can
// be trusted on this machine: how often it fails a revision compared with
// itself, and how often it finds a benchmark that does 20% more work.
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

const (
	limit        = benchstat.Limit(0.10)
	slowedAtOnce = 4 // of the ten; each row is judged alone, so this only saves time
)

var (
	trials    = flag.Int("trials", 60, "comparisons of a revision with itself; every third is followed by one with slowdowns")
	rounds    = flag.Int("count", 10, "samples for each benchmark and side")
	benchTime = flag.Duration("benchtime", time.Millisecond, "length of one sample")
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

	return runTrials(ctx, same, slower)
}

func runTrials(ctx context.Context, same, slower *revision.Builds) error {
	var whole, firstPass tally
	for trial := range *trials {
		control, err := same.Compare(ctx)
		if err != nil {
			return err
		}
		whole.addControl(control.Comparison)
		firstPass.addControl(firstRounds(control))
		if trial%3 != 0 {
			continue
		}
		var slowed []string
		for i, pairs := 0, control.Pairs(); i < slowedAtOnce; i++ {
			slowed = append(slowed, pairs[(trial+3*i)%len(pairs)].Name)
		}
		if err := os.Setenv("SLOWED", strings.Join(slowed, " ")); err != nil {
			return err
		}
		treated, err := slower.Compare(ctx)
		if err != nil {
			return err
		}
		whole.addSlowed(treated.Comparison, slowed)
		firstPass.addSlowed(firstRounds(treated), slowed)
		log.Print(whole)
	}
	fmt.Printf("with the confirming passes: %v\nfirst pass alone: %v\n", whole, firstPass)
	return nil
}

type tally struct {
	controls, alarms int
	planted, found   int
	missed           []string
}

func (t *tally) addControl(c *benchstat.Comparison) {
	t.controls++
	if errors.Is(c.Check(limit), benchstat.ErrRegression) {
		t.alarms++
	}
}

// addSlowed counts a find only if the verdict names the benchmark that was slowed.
func (t *tally) addSlowed(c *benchstat.Comparison, slowed []string) {
	for _, ch := range c.Changes {
		if ch.Unit != benchstat.TimeUnit || !slices.Contains(slowed, ch.Name) {
			continue
		}
		t.planted++
		if c.Finding(ch, limit) == benchstat.Regression {
			t.found++
		} else {
			t.missed = append(t.missed, fmt.Sprintf("%s %+.0f%%", ch.Name, 100*(ch.New.Center/ch.Old.Center-1)))
		}
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d false alarms in %d; %d slowdowns found in %d, missed %q", t.alarms, t.controls, t.found, t.planted, t.missed)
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
