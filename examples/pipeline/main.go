// Command pipeline copies chunks in, computes y = a*x + y and copies them out,
// on three streams, and checks every value. pipeline.go is the part to read.
// Ctrl-C or -timeout cancels it. On an NVIDIA GPU the same program also runs
// on the driver's events. With -trace it runs once, untimed, and writes a
// timeline for ui.perfetto.dev, also if it was cancelled.
//
//	go run ./examples/pipeline -device cuda:0
//	go run ./examples/pipeline -chunks 20 -trace pipeline.json
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/examples/internal/contest"
	"github.com/tidemark/tidemark/examples/internal/events"
	"github.com/tidemark/tidemark/examples/internal/gpu"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/trace"
)

// A job is the size of a run.
type job struct {
	chunks, values, rounds int
	variant                string
	trace                  string // the file for the timeline, if one is wanted
}

func main() {
	var j job
	name := flag.String("device", "", "cpu, cuda:0 and so on; the default is the first GPU, or cpu")
	timeout := flag.Duration("timeout", time.Minute, "cancel after so long")
	flag.IntVar(&j.chunks, "chunks", 1000, "chunks in a round")
	flag.IntVar(&j.values, "values", 4096, "float32 values of y in a chunk")
	flag.IntVar(&j.rounds, "rounds", 10, "timed rounds")
	flag.StringVar(&j.variant, "variant", "", "one of the device's variants, in place of its default")
	flag.StringVar(&j.trace, "trace", "", "write a timeline to this `file`")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	err := j.runOn(ctx, os.Stdout, *name)
	cancel()
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (j job) runOn(ctx context.Context, w io.Writer, name string) (err error) {
	options := []tidemark.Option{tidemark.WithVariant(j.variant)}
	if j.trace != "" {
		file, createErr := os.Create(j.trace)
		if createErr != nil {
			return createErr
		}
		recorder := trace.NewRecorder(trace.DefaultLimit)
		options = append(options, tidemark.WithHooks(recorder.Hooks()), tidemark.WithTimeAll())
		// This follows the device's Close, which brings in the last device times.
		defer func() { err = errors.Join(err, recorder.WriteJSON(file), file.Close()) }()
	}
	device, err := tidemark.Open(name, options...)
	if err != nil {
		return err
	}
	return errors.Join(j.run(ctx, w, device), device.Close())
}

func (j job) run(ctx context.Context, w io.Writer, device *pool.Device) (err error) {
	if min(j.chunks, j.values, j.rounds) < 1 || j.values > 1<<26 {
		return errors.New("chunks and rounds must be positive, and values from 1 to 67108864")
	}
	var g *gpu.GPU
	if device.Info().Vendor == "cuda" {
		if g, err = gpu.Of(device); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, g.Close()) }()
	}
	// A cancelled run leaves work queued. Closing a stream waits for it, so the buffers go after the streams.
	var streams [stages]*pool.Stream
	for s := range stages {
		if streams[s], err = device.NewStream(pool.WithName(s.String())); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, streams[s].Close()) }()
	}
	sides, err := j.sides(ctx, g, streams)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%s (%s): chunks of %d values\n", device.Info().Name, device.Info().Model, j.values)
	if j.trace != "" {
		return sides[0].Run()
	}
	return contest.Run(w, j.rounds, j.chunks, "chunk", sides...)
}

// sides returns the job on tidemark and, if there is a GPU, on the driver's events.
func (j job) sides(ctx context.Context, g *gpu.GPU, streams [stages]*pool.Stream) ([]contest.Side, error) {
	ours := [stages]Stream[pool.Mark]{streams[copyIn], streams[compute], streams[copyOut]}
	if g == nil {
		return []contest.Side{side(ctx, "tidemark", newHostMachine(streams, j.values), ours, j.chunks)}, nil
	}
	m, err := newGPUMachine(g, streams, j.values)
	if err != nil {
		return nil, err
	}
	var theirs [stages]Stream[events.Point]
	for i, s := range streams {
		rival, err := events.Beside(s, g.Context, 1)
		if err != nil {
			return nil, err
		}
		g.Defer(rival.Close)
		theirs[i] = rival
	}
	return []contest.Side{side(ctx, "tidemark", m, ours, j.chunks), side(ctx, "driver events", m, theirs, j.chunks)}, nil
}

func side[M Mark](ctx context.Context, name string, m machine, streams [stages]Stream[M], chunks int) contest.Side {
	return contest.Side{Name: name, Run: func() error {
		checked, err := stream(ctx, m, streams, chunks)
		if err != nil {
			return fmt.Errorf("after %d good chunks: %w", checked, err)
		}
		return nil
	}}
}
