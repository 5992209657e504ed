// Command tidemark lists and qualifies devices, benchmarks them, and compares
// benchmark results. Run it with --help for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tidemark/tidemark/bench"
	"github.com/tidemark/tidemark/benchstat"
)

// Exit codes.
const (
	exitFailed      = 1   // a regression, or a device that fails the check
	exitTrouble     = 2   // bad usage, unreadable input, a failed build or run
	exitUndecided   = 3   // compare had too little to judge by
	exitInterrupted = 130 // as a shell reports Ctrl-C
)

type commands struct {
	Devices devicesCommand `cmd:"" help:"List the devices found, and why a vendor has none."`
	Check   checkCommand   `cmd:"" help:"Run the conformance suite on a device. Exits 1 if a case fails."`
	Bench   benchCommand   `cmd:"" help:"Measure a device against the alternatives."`
	Compare compareCommand `cmd:"" help:"Compare two result files, or a git revision with the work tree."`
	Report  reportCommand  `cmd:"" help:"Show one result file as a table, a page or a plot."`
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	parser := kong.Must(&commands{}, kong.Name("tidemark"), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{
			"device_help": "As tidemark devices names it. The default is the first GPU, or else cpu.",
			"rounds":      strconv.Itoa(bench.DefaultRounds),
			"time":        bench.DefaultTime.String(),
		},
		kong.Description("Tells a program how far its GPU work has come. This tool checks and measures it."))
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "tidemark: %v\nRun tidemark --help, or tidemark COMMAND --help, for usage.\n", err)
		return exitTrouble
	}
	if err = command.Run(); err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "\ntidemark: interrupted")
		return exitInterrupted
	}
	printError(err)
	switch {
	case errors.Is(err, benchstat.ErrRegression), errors.Is(err, errUnfit):
		return exitFailed
	case errors.Is(err, benchstat.ErrUndecided):
		return exitUndecided
	}
	return exitTrouble
}

// printError keeps what an error quotes from its input from steering the terminal.
func printError(err error) {
	const prefix = "tidemark: " // which the library's own errors have already
	message := strings.ReplaceAll(prefix+err.Error(), ": "+prefix, ": ")
	for line := range strings.SplitSeq(strings.ReplaceAll(message, "\t", "    "), "\n") {
		fmt.Fprintln(os.Stderr, benchstat.Printable(line))
	}
}
