package benchstat_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/benchstat"
)

const tenPercent = benchstat.Limit(0.1)

func TestCheck(t *testing.T) {
	in := func(unit, results string) string { return strings.ReplaceAll(results, "ns/op", unit) }
	base := steady("A", 10, 100)
	for name, c := range map[string]struct {
		before, after string
		want          error
	}{
		"the same":             {base, base, nil},
		"slower":               {base, steady("A", 10, 120), benchstat.ErrRegression},
		"slower by the limit":  {base, steady("A", 10, 110), benchstat.ErrRegression},
		"significant, small":   {base, steady("A", 10, 109), nil},
		"large, insignificant": {base, steady("A", 4, 50) + steady("A", 6, 150), nil},
		"faster":               {base, steady("A", 10, 50), nil},
		"less throughput":      {in("MB/s", base), in("MB/s", steady("A", 10, 80)), benchstat.ErrRegression},
		"more throughput":      {in("MB/s", base), in("MB/s", steady("A", 10, 150)), nil},
		"a longer tail":        {in("p99-ns", base), in("p99-ns", steady("A", 10, 150)), benchstat.ErrRegression},
		"a first allocation":   {in("allocs/op", steady("A", 10, 0)), in("allocs/op", steady("A", 10, 1)), benchstat.ErrRegression},
		"an unknown unit":      {base + in("hits", base), base + in("hits", steady("A", 10, 500)), nil},
		"a declared unit":      {in("hits", base), "Unit hits better=higher\n" + in("hits", steady("A", 10, 50)), benchstat.ErrRegression},
		"an exact unit":        {"Unit B/op assume=exact\nBenchmarkA 1 8 B/op", "Unit B/op assume=exact\nBenchmarkA 1 16 B/op", benchstat.ErrRegression},
		"few samples, slower":  {steady("A", 3, 100), steady("A", 3, 200), benchstat.ErrUndecided},
		"few samples, level":   {steady("A", 3, 100), steady("A", 3, 101), nil},
		"nothing in common":    {base, steady("B", 10, 100), benchstat.ErrUndecided},
		"another GOMAXPROCS":   {steady("A-8", 10, 100), steady("A-16", 10, 120), benchstat.ErrRegression},
		"a list of -cpu":       {steady("A-2", 10, 100), steady("A", 10, 100) + steady("A-2", 10, 120), benchstat.ErrRegression},
	} {
		t.Run(name, func(t *testing.T) {
			if err := compare(t, c.before, c.after).Check(tenPercent); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

// The seed is fixed, so this checks the rule and not the machine.
func TestManyNoisyRowsRaiseFewFalseAlarms(t *testing.T) {
	const trials, rows = 100, 40
	random := rand.New(rand.NewPCG(1, 2))
	run := func() (text string) {
		for row := range rows {
			text += noisy(random, fmt.Sprint("Row", row), 10, 1000, 1)
		}
		return text
	}
	alarms, uncorrected := 0, 0
	for range trials {
		c := compare(t, run(), run())
		if c.Check(tenPercent) != nil {
			alarms++
		}
		for _, ch := range c.Changes {
			if c.Finding(ch, tenPercent) != benchstat.Within {
				uncorrected++
				break
			}
		}
	}
	if alarms >= trials/20 || uncorrected < trials/4 {
		t.Errorf("%d alarms in %d, and %d without the correction", alarms, trials, uncorrected)
	}
}

func TestManyRowsNeverHideARegressionInSilence(t *testing.T) {
	for samples, want := range map[int]error{5: benchstat.ErrUndecided, 10: benchstat.ErrRegression} {
		var others string
		for row := range 200 {
			others += steady(fmt.Sprint("Row", row), samples, 100)
		}
		err := compare(t, others+steady("Slow", samples, 100), others+steady("Slow", samples, 120)).Check(tenPercent)
		if !errors.Is(err, want) {
			t.Fatalf("%d samples: got %v, want %v", samples, err, want)
		}
		wantIn(t, err.Error(), "Slow (+20.00% sec/op)")
	}
}

func TestWarnings(t *testing.T) {
	both := steady("Both-8", 10, 100)
	if got := compare(t, header+both, header+both).Report(new(tenPercent)).Warnings; len(got) > 0 {
		t.Errorf("like against like: %q", got)
	}
	for want, sides := range map[string][2]string{
		"Too few samples":                           {both, steady("Both-8", 5, 100)},
		"cpu is A in old.txt and B in new.txt":      {"cpu: A\n" + both, "cpu: B\n" + both},
		"device is H100 in old.txt and not stated":  {"device: H100\n" + both, both},
		"GOMAXPROCS is 8 in old.txt and 4":          {both, steady("Both-4", 10, 100)},
		"The package differs":                       {"pkg: a\n" + both, "pkg: b\n" + both},
		"Only in old.txt, so not compared: Gone.":   {both + steady("Gone-8", 10, 1), both},
		"Only in new.txt, so not compared: Added.":  {both, both + steady("Added-8", 10, 1)},
		"to rule out a regression of 10% in: Both.": {both, steady("Both-8", 6, 100) + steady("Both-8", 4, 150)},
		"the run failed (panic: no more":            {both, both + "panic: no more\n"},
	} {
		report := compare(t, sides[0], sides[1]).Report(new(tenPercent))
		wantIn(t, written(t, report.WriteText), want)
		wantIn(t, written(t, report.WriteMarkdown), want)
	}
}

func TestLimitIsAPercentage(t *testing.T) {
	var limit benchstat.Limit
	if err := limit.UnmarshalText([]byte("2.5%")); err != nil || limit != 0.025 || limit.String() != "2.5%" {
		t.Errorf("got %v, %v", limit, err)
	}
	for _, text := range []string{"", "%", "10", "0.1", "-1%", "NaN%", "Inf%", "ten%"} {
		if limit.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
