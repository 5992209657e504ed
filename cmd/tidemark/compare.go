package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/benchstat/htmlreport"
	"github.com/tidemark/tidemark/benchstat/revision"
)

type compareCommand struct {
	Inputs    []string         `arg:"" optional:"" name:"input" help:"The files OLD and NEW, of which one may be - for standard input. With --base, packages (default ./...)."`
	FailOver  *benchstat.Limit `placeholder:"PERCENT" help:"Exit 1 on a regression that is significant and at least this large, such as 10%."`
	Rendering rendering        `embed:""`

	Base      string         `group:"Against a revision" placeholder:"REV" help:"Build this revision and the work tree, and run their benchmarks interleaved."`
	Pattern   *regexp.Regexp `group:"Against a revision" name:"run" placeholder:"REGEXP" help:"Only these benchmarks, as for go test -bench."`
	Count     int            `group:"Against a revision" default:"10" help:"Samples for each benchmark and side."`
	Benchtime time.Duration  `group:"Against a revision" default:"100ms" help:"Length of one sample."`
	SaveOld   outFile        `group:"Against a revision" placeholder:"FILE" help:"Keep the revision's raw results."`
	SaveNew   outFile        `group:"Against a revision" placeholder:"FILE" help:"Keep the work tree's raw results."`
}

func (*compareCommand) Help() string {
	return "  tidemark compare old.txt new.txt\n  tidemark compare --base main --fail-over 10% ./bench\n\n" +
		"Exits 1 on a regression, 2 on unreadable input or a failed run, and 3 if --fail-over has too few samples to judge by, " +
		"or the base has none of the benchmarks."
}

func (c *compareCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if err := c.check(parsed); err != nil {
		return err
	}
	compare := c.files
	if c.Base != "" {
		compare = c.revision
	}
	comparison, err := compare(ctx)
	if err != nil {
		return err
	}
	err = c.Rendering.render(comparison.Report(c.FailOver), htmlreport.ComparisonFigures(comparison))
	if err != nil || c.FailOver == nil {
		return err
	}
	return comparison.Check(*c.FailOver)
}

func (c *compareCommand) check(parsed *kong.Context) error {
	written := map[string]bool{}
	for _, file := range []outFile{c.Rendering.Out, c.SaveOld, c.SaveNew} {
		path, _ := filepath.Abs(string(file))
		if file != "" && written[path] {
			return fmt.Errorf("two flags would both write %s", file)
		}
		written[path] = true
	}
	if c.Base != "" {
		return c.Rendering.check()
	}
	for _, step := range parsed.Path {
		if step.Flag != nil && step.Flag.Group != nil {
			return fmt.Errorf("--%s needs --base with a revision", step.Flag.Name)
		}
	}
	if len(c.Inputs) != 2 {
		return errors.New("compare takes two files, OLD and NEW, or --base REV")
	}
	if c.Inputs[0] == "-" && c.Inputs[1] == "-" {
		return errors.New("only one of OLD and NEW can be standard input")
	}
	return c.Rendering.check(c.Inputs...)
}

func (c *compareCommand) files(ctx context.Context) (*benchstat.Comparison, error) {
	before, err := readResults(ctx, c.Inputs[0])
	if err != nil {
		return nil, err
	}
	after, err := readResults(ctx, c.Inputs[1])
	if err != nil {
		return nil, err
	}
	return benchstat.Compare(before, after), nil
}

func (c *compareCommand) revision(ctx context.Context) (*benchstat.Comparison, error) {
	var bar progress
	defer bar.end()
	config := revision.Config{
		Base: c.Base, Packages: c.Inputs, Rounds: c.Count, BenchTime: c.Benchtime,
		Limit: c.FailOver, Progress: bar.show,
	}
	if c.Pattern != nil {
		config.Run = c.Pattern.String()
	}
	builds, err := revision.Build(ctx, config)
	if err != nil {
		return nil, err
	}
	defer builds.Close()
	outcome, err := builds.Compare(ctx)
	bar.end()
	return outcome.Comparison, errors.Join(err, c.SaveOld.keep(outcome.OldOutput, err), c.SaveNew.keep(outcome.NewOutput, err))
}
