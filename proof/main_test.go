package proof

import (
	"context"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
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
