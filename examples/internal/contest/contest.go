// Package contest times several ways of doing one job, in turns.
package contest

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/loov/hrtime"
	"golang.org/x/perf/benchmath"
)

// A Side is one way to do the job. Run does all of it, and checks the result.
type Side struct {
	Name string
	Run  func() error
}

// Run has each side do the job once to warm up and then once in each round, and
// prints the median time for each of the job's steps. The first side is the one
// that the others are set against.
func Run(w io.Writer, rounds, steps int, step string, sides ...Side) error {
	times := make([][]float64, len(sides))
	for round := range 1 + rounds {
		for turn := range sides {
			i := (round + turn) % len(sides) // no side is always the first
			began := hrtime.Now()
			if err := sides[i].Run(); err != nil {
				return fmt.Errorf("%s: %w", sides[i].Name, err)
			}
			if round > 0 {
				times[i] = append(times[i], float64(hrtime.Since(began))/float64(steps))
			}
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var first float64
	for i, side := range sides {
		median := benchmath.AssumeNothing.Summary(benchmath.NewSample(times[i], &benchmath.DefaultThresholds), 0.95)
		fmt.Fprintf(table, "%s\t%v a %s\t± %s", side.Name, time.Duration(median.Center), step, median.PctRangeString())
		if i == 0 {
			first = median.Center
		} else {
			fmt.Fprintf(table, "\ttakes %.2fx as long", median.Center/first)
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}
