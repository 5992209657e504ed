package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	return c.publish(raw.Bytes(), err)
}

// publish saves and shows what was measured, also by a run that failed in part or was interrupted.
func (c *benchCommand) publish(raw []byte, failure error) error {
	results, err := benchstat.Read(bytes.NewReader(raw), "this run")
	if err != nil {
		return cmp.Or(failure, err)
	}
	err = c.Out.keep(raw, failure)
	if c.Out.standard() != os.Stdout {
		err = errors.Join(err, benchstat.Variants(results).WriteText(os.Stdout))
	}
	return errors.Join(failure, err)
}
