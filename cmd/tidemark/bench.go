package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/tidemark/tidemark/bench"
	"github.com/tidemark/tidemark/benchstat"
)

type benchCommand struct {
	Device  string         `env:"TIDEMARK_DEVICE" placeholder:"NAME" help:"${device_help}"`
	Pattern *regexp.Regexp `name:"run" placeholder:"REGEXP" help:"Only benchmarks whose names match, such as QueryDone/goroutines=12/variant=peer."`
	Out     outFile        `placeholder:"FILE" help:"Also keep the raw results, in Go's benchmark format, for report and compare."`
	Wide    bool           `help:"Add the sweeps and a row for each feature, which takes minutes."`
	Rounds  int            `default:"${rounds}" help:"Samples of each variant."`
	Time    time.Duration  `default:"${time}" help:"Length of one sample."`
}

func (c *benchCommand) Run(ctx context.Context) error {
	if c.Rounds < 1 || c.Time <= 0 {
		return errors.New("--rounds and --time must be positive")
	}
	var raw bytes.Buffer
	var bar progress
	err := bench.Run(ctx, &raw, bench.Config{
		Device: c.Device, Run: c.Pattern, Wide: c.Wide, Rounds: c.Rounds, Time: c.Time,
		Progress: func(done, total int) { bar.show("measuring", done, total) },
	})
	bar.end()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.publish(raw.Bytes(), err)
}

// publish saves and shows what was measured. The rows of a run that failed in
// part are kept beside the file that --out names, and never replace it.
func (c *benchCommand) publish(raw []byte, failure error) error {
	results, err := benchstat.Read(bytes.NewReader(raw), "this run")
	if err != nil {
		return cmp.Or(failure, err)
	}
	out := c.Out
	if _, info := out.resolve(); failure != nil && info != nil && info.Mode().IsRegular() {
		out += ".partial"
		failure = fmt.Errorf("%w\n%s is unchanged; the other rows are in %s", failure, c.Out, out)
	}
	return errors.Join(failure, out.write(raw), benchstat.Variants(results).WriteText(os.Stdout))
}
