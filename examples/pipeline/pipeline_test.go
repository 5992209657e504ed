package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/examples/internal/gpu/gputest"
	"github.com/tidemark/tidemark/pool"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The cuda device is a stand-in, which also reports a buffer that is freed under queued work.
func TestRunAndCancel(t *testing.T) {
	for vendor, ratios := range map[string]int{"cpu": 0, "cuda": 1} {
		t.Run(vendor, func(t *testing.T) {
			var out strings.Builder
			device := gputest.Open(t, vendor)
			check(t, job{chunks: 100, values: 300, rounds: 1}.run(t.Context(), &out, device))
			if strings.Count(out.String(), "x as long") != ratios {
				t.Errorf("want %d ratios in:\n%s", ratios, &out)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			defer cancel()
			if err := (job{chunks: 1 << 30, values: 300, rounds: 1}).run(ctx, io.Discard, device); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a run with no end gave %v", err)
			}
		})
	}
}

func TestTheTraceShowsEachStageOfEachChunk(t *testing.T) {
	j := job{chunks: 10, values: 16, rounds: 1, trace: filepath.Join(t.TempDir(), "trace.json")}
	check(t, j.runOn(t.Context(), io.Discard, "cpu"))
	text, err := os.ReadFile(j.trace)
	check(t, err)
	var timeline struct{ TraceEvents []json.RawMessage }
	if check(t, json.Unmarshal(text, &timeline)); len(timeline.TraceEvents) < j.chunks*int(stages) {
		t.Errorf("%d entries for %d chunks", len(timeline.TraceEvents), j.chunks)
	}
	for s := range stages {
		if !strings.Contains(string(text), s.String()) {
			t.Errorf("no track is named %q", s)
		}
	}
}

// stalled returns a pipeline whose compute stage stands behind a shut gate.
func stalled(t *testing.T) (m machine, streams [stages]Stream[pool.Mark]) {
	device := gputest.Open(t, "cpu")
	var own [stages]*pool.Stream
	for s := range stages {
		var err error
		own[s], err = device.NewStream()
		check(t, err)
		streams[s] = own[s]
	}
	gate, err := own[compute].Hold()
	check(t, err)
	t.Cleanup(gate.Open)
	return newHostMachine(own, 16), streams
}

func TestCancellingEndsAWaitAndSaysWhatItWasFor(t *testing.T) {
	m, streams := stalled(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for streams[copyOut].(*pool.Stream).Device().Stats().SleepingWaits == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	checked, err := stream(ctx, m, streams, 100)
	if _, explained := errors.AsType[*pool.WaitError](err); checked != 0 || !explained || !errors.Is(err, context.Canceled) {
		t.Errorf("%d chunks passed a shut gate, and then: %v", checked, err)
	}
}

type deafStream struct{ Stream[pool.Mark] }

func (deafStream) Await(...pool.Mark) error { return nil }

func TestAMissingWaitIsAnError(t *testing.T) {
	m, streams := stalled(t)
	streams[copyOut] = deafStream{streams[copyOut]}
	m = withoutCopyIn{m} // which would race with the copy out
	if _, err := stream(t.Context(), m, streams, 1); err == nil {
		t.Error("a chunk that was copied out before it was computed passed the check")
	}
}

type withoutCopyIn struct{ machine }

func (m withoutCopyIn) submit(s stage, slot int) error {
	if s == copyIn {
		return nil
	}
	return m.machine.submit(s, slot)
}
