package queuetest

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// cpu returns a target whose adapters pass through wrap.
func cpu(wrap func(pool.Adapter) pool.Adapter) Target {
	return Target{Open: func(config pool.Config) (*pool.Device, error) {
		adapter, err := queue.Open("cpu", queue.Config{})
		if err != nil {
			return nil, err
		}
		return pool.NewDevice(wrap(adapter), config)
	}}
}

var sound = cpu(func(a pool.Adapter) pool.Adapter { return a })

func only(pattern string) Options { return Options{Run: regexp.MustCompile(pattern)} }

func setDeadline(t *testing.T, deadline *time.Duration, value time.Duration) {
	old := *deadline
	*deadline = value
	t.Cleanup(func() { *deadline = old })
}

func TestRunnerReportsAndCleansUp(t *testing.T) {
	for name, c := range map[string]struct {
		run     func(*rig)
		outcome Outcome
		detail  string
	}{
		"pass":      {func(r *rig) { r.held(r.stream()) }, Passed, ""},
		"failure":   {func(r *rig) { _, m := r.held(r.stream()); done(m) }, Failed, "must be done\n\tat runner_test.go"},
		"panic":     {func(*rig) { panic("oops") }, Failed, "panic: oops"},
		"goroutine": {func(r *rig) { r.spawn(func() { failf("oops") }); r.until(func() bool { return false }) }, Failed, "oops"},
		"callback":  {func(r *rig) { ok(r.stream().Call(r.guard(func() { failf("oops") }))) }, Failed, "oops"},
		"skip":      {func(r *rig) { r.together(2, func(int) { skipf("no need") }) }, Skipped, "no need"},
		"cleanup":   {func(r *rig) { r.atEnd(freeingNative, func() { failf("oops") }); skipf("no need") }, Failed, "oops"},
		"hang":      {func(r *rig) { s := r.stream(); r.hold(s); ok(s.Close()) }, Failed, "did not end within"},
	} {
		t.Run(name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			if name == "hang" {
				setDeadline(t, &quickDeadline, 50*time.Millisecond)
			}
			got := testCase{name, goroutines, c.run}.check(t.Context(), sound, Options{})
			if got.Outcome != c.outcome || !strings.Contains(got.Detail, c.detail) {
				t.Errorf("got %v: %q; want %v: %q", got.Outcome, got.Detail, c.outcome, c.detail)
			}
		})
	}
}

func TestRunnerOutlivesCleanupThatHangs(t *testing.T) {
	setDeadline(t, &cleanupDeadline, 50*time.Millisecond)
	stuck := testCase{"stuck", plain, func(r *rig) { r.atEnd(freeingNative, func() { <-t.Context().Done() }) }}
	if got := stuck.check(t.Context(), sound, Options{}); got.Outcome != Failed || !strings.Contains(got.Detail, "cleaning up did not end") {
		t.Errorf("got %+v", got)
	}
}

func TestCheck(t *testing.T) {
	absent := Target{Open: func(pool.Config) (*pool.Device, error) { return nil, errors.New("no driver") }}
	if got := slices.Collect(Check(t.Context(), absent, Options{})); len(got) != 1 || got[0] != (Result{"open", Failed, "no driver", 0}) {
		t.Errorf("an absent device gave %+v", got)
	}

	waived := sound
	waived.Waive = map[string]string{"mark/zero": "it has none"}
	got := slices.Collect(Check(t.Context(), waived, only("^mark/(zero|is-a-value)")))
	if len(got) != 2 || got[0].Outcome != Skipped || got[0].Detail != "waived: it has none" || got[1].Outcome != Passed {
		t.Errorf("a waiver gave %+v", got)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	count := 0
	for range Check(ctx, sound, Options{}) {
		count++
		cancel()
	}
	if count != 1 {
		t.Errorf("%d results came, though the context ended after the first", count)
	}
}

func TestNames(t *testing.T) {
	all, serial := Names(Options{}), Names(Options{Serial: true})
	if unique := slices.Compact(slices.Sorted(slices.Values(all))); len(unique) != len(all) {
		t.Error("two cases have one name")
	}
	if len(serial) == 0 || len(serial) == len(all) {
		t.Errorf("%d of %d cases are serial", len(serial), len(all))
	}
}
