package proof

import (
	"context"
	"errors"
	"flag"
	"os"
	"runtime/debug"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

func TestMain(m *testing.M) {
	if name := os.Getenv(dropOn); name != "" {
		dropEvents(name)
		return
	}
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "80", "rapid.nofailfile": "true"} {
		check(flag.Set(name, value)) // defaults, which the command line replaces
	}
	os.Exit(m.Run())
}

// patience only tells a hang from a slow machine.
const patience = 20 * time.Second

// check and must panic, so that they work on any goroutine, and rapid can shrink the failure.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func patiently(wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return wait(ctx)
}

func dumpAndPanic(why string) {
	debug.SetTraceback("all")
	panic(why)
}

// variantsWithoutStalls skips the test on a device where one stream's gate may stall another.
func variantsWithoutStalls(t *testing.T, name string) []string {
	d := must(targets.For(name, "").Open(pool.Config{}))
	t.Cleanup(func() { check(d.Close()) })
	if vendor := d.Info().Vendor; vendor == "cuda" || vendor == "hip" {
		t.Skipf("it needs streams that no other's gate can stall, which %s does not promise", name)
	}
	return d.Info().Variants
}

func hasGates(target queuetest.Target) bool {
	d := must(target.Open(pool.Config{}))
	defer func() { check(d.Close()) }()
	gate, err := must(d.NewStream()).Hold()
	gate.Open()
	return !errors.Is(err, errors.ErrUnsupported)
}

func openCPU(t *testing.T, options ...tidemark.Option) *pool.Device {
	d := must(tidemark.Open("cpu", options...))
	t.Cleanup(func() { check(d.Close()) })
	return d
}

func eachVariant(t *testing.T, test func(*testing.T, tidemark.Option)) {
	for _, variant := range openCPU(t).Info().Variants {
		t.Run(variant, func(t *testing.T) { test(t, tidemark.WithVariant(variant)) })
	}
}
