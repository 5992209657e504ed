package bench

import (
	"strings"
	"testing"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
)

func BenchmarkCycle(b *testing.B) { family(b) }

func l0Rows(tb testing.TB) []harness.Row {
	p, err := openPlatform("l0:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := p.close(); err != nil {
			tb.Error(err)
		}
	})
	return p.rows(false)
}

// l0Calls returns the driver calls of so many operations, after as many to warm up.
func l0Calls(tb testing.TB, standIn *control.StandIn, variant harness.Variant, ops int) (calls control.Calls, done int) {
	trial, err := harness.Start(tb.Context(), variant)
	if err != nil {
		tb.Fatal(err)
	}
	sample := func() {
		taken, err := trial.Sample(ops)
		if done = taken.Ops; err != nil {
			tb.Fatal(err)
		}
	}
	sample()
	calls = standIn.Count(sample)
	if err := trial.Close(); err != nil {
		tb.Fatal(err)
	}
	return calls, done
}

// BenchmarkCycleCalls counts the driver calls of what BenchmarkCycle times.
func BenchmarkCycleCalls(b *testing.B) {
	standIn := control.Require(b)
	for _, row := range l0Rows(b) {
		if familyOf(row.Name) != "Cycle" {
			continue
		}
		for _, variant := range row.Variants {
			b.Run(strings.TrimPrefix(row.FullName(variant), "Cycle/"), func(b *testing.B) {
				calls, done := l0Calls(b, standIn, variant, b.N)
				for unit, word := range map[string]string{"appends": "Append", "queries": "Query", "resets": "Reset", "calls": ""} {
					count := 0
					for name := range calls {
						if strings.Contains(name, word) {
							count += calls[name]
						}
					}
					b.ReportMetric(float64(count)/float64(done), unit+"/op")
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

func TestL0RowsRunAndLeakNothing(t *testing.T) {
	standIn := control.Require(t)
	rows := l0Rows(t)
	before := standIn.Live()
	for _, row := range rows {
		for _, variant := range row.Variants {
			if l0Calls(t, standIn, variant, 8); standIn.Live() != before {
				t.Fatalf("%s: objects went from %+v to %+v", row.FullName(variant), before, standIn.Live())
			}
		}
	}
}
