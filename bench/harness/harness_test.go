package harness

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/perf/benchfmt"
)

var brief = Schedule{Rounds: 3, Time: time.Nanosecond, Progress: func(int, int) {}}

func idle(t *Trial) { t.Loop(func(int) {}) }

func start(t *testing.T, setup func(*Trial)) *Trial {
	t.Helper()
	trial, err := Start(t.Context(), Variant{"v", setup})
	if err != nil {
		t.Fatal(err)
	}
	return trial
}

func TestVariantsTakeTurnsAndTheOutputParses(t *testing.T) {
	var order, out strings.Builder
	row := Row{Name: "Work/size=1"}
	for _, name := range []string{"a", "b", "c"} {
		row.Variants = append(row.Variants, Variant{name, func(t *Trial) {
			t.Around(func() func() { return func() { order.WriteString(name) } })
			idle(t)
		}})
	}
	if err := Run(t.Context(), &out, []Fact{{"device", "abacus"}}, []Row{row}, brief); err != nil {
		t.Fatal(err)
	}
	if want := "aabbcc" + "abc" + "bca" + "cab"; order.String() != want {
		t.Errorf("samples ran as %s, want %s", &order, want)
	}
	var names []string
	for reader := benchfmt.NewReader(strings.NewReader(out.String()), "out"); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok || result.GetConfig("device") != "abacus" || len(result.Values) != 4 {
			t.Fatalf("bad record %v in\n%s", reader.Result(), &out)
		}
		names = append(names, strings.TrimSuffix(result.Name.String(), processorSuffix()))
	}
	want := []string{"Work/size=1/variant=a", "Work/size=1/variant=b", "Work/size=1/variant=c"}
	if len(names) != 9 || !slices.Equal(slices.Compact(names), want) {
		t.Errorf("got\n%s", &out)
	}
}

func TestASampleCountsEveryOperationOnce(t *testing.T) {
	var done, drained atomic.Int64
	trial := start(t, func(t *Trial) {
		for range 3 {
			t.Add(Worker{Loop: func(n int) { done.Add(int64(n)) }, Drain: func() { drained.Inc() }})
		}
	})
	for _, ops := range []int{0, 1000, 100_003} {
		sample, err := trial.Sample(ops)
		if got := done.Swap(0); err != nil || got != int64(sample.Ops) || sample.Ops != max(3, ops/3*3) || drained.Swap(0) != 3 {
			t.Errorf("asked for %d: did %d, reported %d, error %v", ops, got, sample.Ops, err)
		}
	}
}

func TestPreparationIsNotTimedAndDrainingIs(t *testing.T) {
	const pause = 5 * time.Millisecond
	sleep := func() { time.Sleep(pause) }
	sample, err := start(t, func(t *Trial) { t.Add(Worker{Prepare: sleep, Loop: func(int) {}, Drain: sleep}) }).Sample(2)
	if err != nil {
		t.Fatal(err)
	}
	if timed := time.Duration(2 * sample.Metrics[0].Value); timed < pause || timed > sample.Elapsed-2*pause {
		t.Errorf("timed %v of %v", timed, sample.Elapsed)
	}
}

func TestAFailedRowIsNamedCleanedUpAndLeftOut(t *testing.T) {
	broken := errors.New("broken")
	fail := func() { Check(broken) }
	for place, setup := range map[string]func(*Trial){
		"setup":   func(*Trial) { fail() },
		"loop":    func(t *Trial) { t.Loop(func(int) { fail() }) },
		"begin":   func(t *Trial) { t.Around(func() func() { fail(); return nil }) },
		"end":     func(t *Trial) { t.Around(func() func() { return fail }) },
		"beside":  func(t *Trial) { t.Beside(fail); t.Loop(func(int) { <-t.Context().Done() }) },
		"cleanup": func(t *Trial) { t.Cleanup(fail) },
	} {
		var out strings.Builder
		cleaned := 0
		bad := Variant{"bad", func(t *Trial) { t.Cleanup(func() { cleaned++ }); idle(t); setup(t) }}
		err := Run(t.Context(), &out, nil, []Row{{"First", []Variant{bad}}, {"Second", []Variant{{"good", idle}}}}, brief)
		if !errors.Is(err, broken) || !strings.Contains(err.Error(), "First/variant=bad") || cleaned != 1 {
			t.Errorf("%s: error %v, %d cleanups", place, err, cleaned)
		}
		if strings.Contains(out.String(), "First") || !strings.Contains(out.String(), "Second") {
			t.Errorf("%s: wrote\n%s", place, &out)
		}
	}
}

func TestAStuckSampleEnds(t *testing.T) {
	trial := start(t, func(t *Trial) { t.Loop(func(int) { <-t.Context().Done() }) })
	trial.patience = time.Millisecond
	if _, err := trial.Sample(1); err == nil || !strings.Contains(err.Error(), "stuck") {
		t.Errorf("got %v", err)
	}
}

func TestCancellingEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var out strings.Builder
	row := Row{"Work", []Variant{{"v", func(t *Trial) { t.Loop(func(int) { cancel() }) }}}}
	err := Run(ctx, &out, nil, []Row{row}, Schedule{Rounds: 1 << 30, Time: time.Hour, Progress: brief.Progress})
	if !errors.Is(err, context.Canceled) || out.Len() > 0 {
		t.Errorf("error %v, output %q", err, &out)
	}
}

func TestSelect(t *testing.T) {
	rows := []Row{{"Query", []Variant{{Name: "default"}, {Name: "peer"}}}, {"Wait", []Variant{{Name: "default"}}}}
	for pattern, want := range map[string]int{"": 3, "^Query": 2, "^BenchmarkWait": 1, "=default$": 2, "nothing": 0} {
		got := 0
		for _, row := range Select(rows, regexp.MustCompile(pattern)) {
			got += len(row.Variants)
		}
		if got != want {
			t.Errorf("%q selects %d variants, want %d", pattern, got, want)
		}
	}
}
