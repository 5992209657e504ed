// Package revision benchmarks a git revision and the work tree side by side.
//
// A machine's speed drifts, so two runs made one after the other differ even if
// the code does not. Here each benchmark function runs on one side and at once
// on the other, in a random order, round after round.
package revision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidemark/tidemark/benchstat"
)

// extraPasses is how many more times a suspect may get its rounds.
const extraPasses = 5

// Config says what to compare. Only Base, Rounds and BenchTime are required.
type Config struct {
	Dir       string        // inside the work tree; "" is the current directory
	Base      string        // anything that git resolves to a commit
	Packages  []string      // as for go test, relative to Dir; none is "./..."
	Run       string        // as for go test -bench; "" is every benchmark
	Rounds    int           // samples for each benchmark and side
	BenchTime time.Duration // of one sample

	// Limit, if set, gives more rounds to the benchmarks that may be over it.
	Limit *benchstat.Limit

	// Progress, if set, hears how many of a stage's steps are done.
	Progress func(stage string, done, total int)
}

// An Outcome is a comparison and the raw results that it was made from.
type Outcome struct {
	*benchstat.Comparison
	OldOutput, NewOutput []byte
}

// Builds holds the test binaries of both sides in a temporary directory. Its
// methods only read the repository, and leave no process running.
type Builds struct {
	config   Config
	scratch  string
	old, new *side
}

// Build compiles both sides. The caller must close the result.
func Build(ctx context.Context, config Config) (*Builds, error) {
	if config.Rounds < 1 || config.BenchTime <= 0 {
		return nil, errors.New("the number of samples and their length must be positive")
	}
	if config.Progress == nil {
		config.Progress = func(string, int, int) {}
	}
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if config.Packages, err = relativePatterns(config.Dir, config.Packages); err != nil {
		return nil, err
	}
	s := &Builds{config: config}
	if s.scratch, err = os.MkdirTemp(temp, "tidemark-compare-"); err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the temporary directory.
func (s *Builds) Close() error { return os.RemoveAll(s.scratch) }

// Compare takes fresh samples of both sides. After an error, the outcome has only the output so far.
func (s *Builds) Compare(ctx context.Context) (*Outcome, error) {
	s.old.output, s.new.output = nil, nil
	everything := benchstat.Compare(s.old.trial, s.new.trial).Pairs()
	comparison, err := s.measure(ctx, "measuring", everything)
	if err == nil && s.config.Limit != nil {
		comparison, err = s.confirm(ctx, comparison)
	}
	return &Outcome{comparison, s.old.output, s.new.output}, err
}

// confirm samples the suspects of the first pass again. One drops out as soon as
// it is cleared, but not when it first looks guilty: stopping there would give
// chance a try at every pass. So a row can fail after the first pass or the last,
// each with a 2.5% chance of any false alarm, and the two stay within 5%.
func (s *Builds) confirm(ctx context.Context, outcome *benchstat.Comparison) (_ *benchstat.Comparison, err error) {
	_, open := outcome.Unsettled(*s.config.Limit)
	for pass := 1; pass <= extraPasses && len(open) > 0; pass++ {
		stage := fmt.Sprintf("confirming %d (pass %d of at most %d)", len(open), pass, extraPasses)
		if outcome, err = s.measure(ctx, stage, open); err != nil {
			return nil, err
		}
		uncleared := slices.Concat(outcome.Unsettled(*s.config.Limit))
		open = slices.DeleteFunc(open, func(p benchstat.Pair) bool {
			return !slices.ContainsFunc(uncleared, func(q benchstat.Pair) bool { return p.Group == q.Group && p.Name == q.Name })
		})
	}
	return outcome, nil
}

func (s *Builds) prepare(ctx context.Context) error {
	baseDir, commit, err := s.export(ctx)
	if err != nil {
		return err
	}
	s.old = &side{name: fmt.Sprintf("%s (%.10s)", s.config.Base, commit), dir: baseDir, bin: filepath.Join(s.scratch, "old")}
	s.new = &side{name: "work tree", dir: s.config.Dir, bin: filepath.Join(s.scratch, "new")}
	// The work tree is the likelier to be broken, so it goes first.
	for i, side := range []*side{s.new, s.old} {
		s.config.Progress("building", i, 2)
		if err := s.build(ctx, side); err != nil {
			return fmt.Errorf("%s: %w", side.name, err)
		}
	}
	return nil
}

// measure adds one pass of rounds to the samples of pairs, and compares all samples so far.
func (s *Builds) measure(ctx context.Context, stage string, pairs []benchstat.Pair) (*benchstat.Comparison, error) {
	rounds, batches := s.config.Rounds, s.batches(pairs)
	// Going first can itself cost or save time, so each side does in half of the rounds.
	turns := make([][]int, len(batches))
	for i := range turns {
		turns[i] = rand.Perm(rounds + rounds%2)
	}
	for round := range rounds {
		for i, batch := range batches {
			s.config.Progress(stage, round*len(batches)+i, rounds*len(batches))
			first := turns[i][round] % 2
			for _, job := range []job{batch[first], batch[1-first]} {
				if err := s.sample(ctx, job); err != nil {
					return nil, fmt.Errorf("%s: %w", job.side.name, err)
				}
			}
		}
	}
	before, oldErr := benchstat.Read(bytes.NewReader(s.old.output), s.old.name)
	after, newErr := benchstat.Read(bytes.NewReader(s.new.output), s.new.name)
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	return benchstat.Compare(before, after), nil
}
