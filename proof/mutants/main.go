// Mutants shows that the tests can fail. It plants one fault at a time, through
// an overlay that leaves the tree alone, and reports the test that caught it.
//
//	go run ./proof/mutants [-run REGEXP]
//
// It fails if a fault survives, does not compile, or no longer fits the code.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"github.com/tidemark/tidemark/proof/internal/overlay"
)

func main() {
	only := new(regexp.Regexp)
	flag.TextVar(only, "run", regexp.MustCompile(""), "plant only the faults whose name matches this `regexp`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	root, err := overlay.ModuleRoot(ctx)
	if err == nil {
		chosen := slices.DeleteFunc(allFaults(), func(f fault) bool { return !only.MatchString(f.name) })
		err = hunt(ctx, os.Stdout, root, chosen, everything)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

// hunt tries each fault on its likeliest tests, and then on the others.
func hunt(ctx context.Context, report io.Writer, root string, faults []fault, others []suite) error {
	if len(faults) == 0 {
		return errors.New("no fault has such a name")
	}
	scratch, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	h := hunter{root: root, scratch: scratch, sound: map[suite]bool{}}
	began, missed := time.Now(), 0
	for _, f := range faults {
		catcher, err := h.catch(ctx, f, append([]suite{f.likeliest}, others...))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			missed++
			fmt.Fprintf(report, "ERROR    %s: %v\n", f.name, err)
		case catcher == "":
			missed++
			fmt.Fprintf(report, "SURVIVED %s\n", f.name)
		default:
			fmt.Fprintf(report, "caught   %-56s %s\n", f.name, catcher)
		}
	}
	fmt.Fprintf(report, "%d of %d faults were caught, in %v\n", len(faults)-missed, len(faults), time.Since(began).Round(time.Second))
	if missed > 0 {
		return fmt.Errorf("%d not caught", missed)
	}
	return nil
}

type hunter struct {
	root, scratch string
	sound         map[suite]bool // tests that pass without a fault
}

// catch returns the first test that fails with the fault and passes without it, or "".
func (h hunter) catch(ctx context.Context, f fault, suites []suite) (string, error) {
	planted, err := f.plant(h.root, h.scratch)
	if err != nil {
		return "", err
	}
	for _, s := range suites {
		failed, err := s.firstFailure(ctx, h.root, planted)
		if err != nil {
			return "", err
		}
		if failed != "" {
			return s.pkg + " " + failed, h.confirm(ctx, s.only(failed))
		}
	}
	return "", nil
}

func (h hunter) confirm(ctx context.Context, s suite) error {
	if h.sound[s] {
		return nil
	}
	failed, err := s.firstFailure(ctx, h.root, "")
	if failed != "" {
		return fmt.Errorf("%s %s fails without the fault too", s.pkg, failed)
	}
	h.sound[s] = err == nil
	return err
}
