package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

var errUnfit = errors.New("breaks the contract")

type checkCommand struct {
	Device  string         `env:"TIDEMARK_DEVICE" placeholder:"NAME" help:"${device_help}"`
	Variant string         `placeholder:"NAME" help:"One of the device's variants, in place of its default."`
	Pattern *regexp.Regexp `name:"run" placeholder:"REGEXP" help:"Only the cases whose names match."`
	Long    bool           `help:"Run the cases at full size, which takes minutes."`
}

func (c *checkCommand) Run(ctx context.Context) error {
	options := queuetest.Options{Run: c.Pattern, Long: c.Long}
	total := len(queuetest.Names(options))
	if total == 0 {
		return fmt.Errorf("no case matches %q; their groups are %s", c.Pattern, strings.Join(caseGroups(), ", "))
	}
	// Opening it once here makes a wrong name the user's error, and not the device's failure.
	device, err := tidemark.Open(c.Device, tidemark.WithVariant(c.Variant))
	if err != nil {
		return err
	}
	info := device.Info()
	if err := device.Close(); err != nil {
		return err
	}
	fmt.Printf("Checking %s (%s): %d cases\n", info.Name, info.Model, total)
	err = showResults(os.Stdout, queuetest.Check(ctx, targets.For(info.Name, c.Variant), options), total)
	if err != nil {
		err = fmt.Errorf("%s %w", info.Name, err)
	}
	return cmp.Or(ctx.Err(), err)
}

// showResults prints each case that does not pass as it ends, and then the counts.
func showResults(w io.Writer, results iter.Seq[queuetest.Result], total int) error {
	var bar progress
	counts, done := map[queuetest.Outcome]int{}, 0
	bar.show("checking", done, total)
	for result := range results {
		counts[result.Outcome]++
		if result.Outcome != queuetest.Passed {
			bar.end()
			fmt.Fprintf(w, "%-7s  %s: %s\n", result.Outcome, result.Name, result.Detail)
		}
		done++
		bar.show("checking", done, total)
	}
	bar.end()
	fmt.Fprintf(w, "%d passed, %d failed, %d skipped\n", counts[queuetest.Passed], counts[queuetest.Failed], counts[queuetest.Skipped])
	if failed := counts[queuetest.Failed]; failed > 0 {
		return fmt.Errorf("%w in %d of %d cases", errUnfit, failed, total)
	}
	return nil
}

func caseGroups() []string {
	groups := queuetest.Names(queuetest.Options{})
	for i, name := range groups {
		groups[i], _, _ = strings.Cut(name, "/")
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
