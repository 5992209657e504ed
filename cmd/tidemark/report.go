package main

import (
	"context"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/benchstat/htmlreport"
)

type reportCommand struct {
	File      string    `arg:"" help:"Output of tidemark bench --out or of go test -bench; - is standard input."`
	Rendering rendering `embed:""`
}

func (c *reportCommand) Run(ctx context.Context) error {
	if err := c.Rendering.check(c.File); err != nil {
		return err
	}
	results, err := readResults(ctx, c.File)
	if err != nil {
		return err
	}
	return c.Rendering.render(benchstat.Variants(results), htmlreport.RunFigures(results))
}
