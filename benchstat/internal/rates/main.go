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
	var whole, firstPass tally
	for trial := range *trials {
		control, err := compare(ctx, subject)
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
		treated, err := compare(ctx, strings.Replace(subject, "planted = false", "planted = true", 1))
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

// compare sets a work tree that holds source against a commit of the subject. It
// makes the repository and both binaries anew, so that no trial shares another's luck.
func compare(ctx context.Context, source string) (*revision.Outcome, error) {
	dir, err := os.MkdirTemp("", "tidemark-rates-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := scratchrepo.Create(dir, scratchrepo.Files{"subject_test.go": subject}); err != nil {
		return nil, err
	}
	if err := scratchrepo.Write(dir, scratchrepo.Files{"subject_test.go": source}); err != nil {
		return nil, err
	}
	builds, err := revision.Build(ctx, revision.Config{Dir: dir, Base: "HEAD", Rounds: *rounds, BenchTime: *benchTime, Limit: new(limit)})
	if err != nil {
		return nil, err
	}
	defer builds.Close()
	return builds.Compare(ctx)
}

type tally struct {
	controls, alarms int
	planted, found   int
	blamed, missed   []string
}

func (t *tally) addControl(c *benchstat.Comparison) {
	t.controls++
	if errors.Is(c.Check(limit), benchstat.ErrRegression) {
		t.alarms++
	}
	for _, ch := range c.Changes {
		if c.Finding(ch, limit) == benchstat.Regression {
			t.blamed = append(t.blamed, describe(ch))
		}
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
			t.missed = append(t.missed, describe(ch))
		}
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d false alarms in %d, blamed %q; %d slowdowns found in %d, missed %q",
		t.alarms, t.controls, t.blamed, t.found, t.planted, t.missed)
}

func describe(ch benchstat.Change) string {
	return fmt.Sprintf("%s %+.0f%% %s", ch.Name, 100*(ch.New.Center/ch.Old.Center-1), ch.Unit)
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
