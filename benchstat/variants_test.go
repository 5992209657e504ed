package benchstat_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidemark/tidemark/benchstat"
)

func TestVariantsTable(t *testing.T) {
	variant := func(name string, ns float64) string {
		return steady("Query/goroutines=12/variant="+name+"-16", 9, ns)
	}
	text := "device: cpu\n" +
		strings.ReplaceAll(variant("default", 20), "ns/op", "ns/op 19 p50-ns 2500 p99-ns 0 allocs/op 3 calls/op") +
		variant("native", 200) + variant("peer", 100) + variant("peer-shared", 40) + variant("floor", 10) +
		steady("Alone-16", 9, 5)
	report := benchstat.Variants(read(t, "f", text))

	page := written(t, report.WriteText)
	wantIn(t, page, "device: cpu", "Query/goroutines=12 default 20.08ns ± 0% 19.00ns 2.500µs 5.00x [4.99, 5.01]",
		"2.00x the speed of peer-shared; 2.00x the time of floor; 9.00x vs peer in cost above floor; 3 calls/op native",
		"native 200.8ns ± 0% 0.50x", "peer 100.4ns ± 0% peer-shared", "Alone 5.020ns")
	for line := range strings.Lines(page) {
		if utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) > 80 {
			t.Errorf("wider than a terminal: %q", line)
		}
	}
	wantIn(t, written(t, report.WriteMarkdown), "| Query/goroutines=12 | default | 20.08ns ± 0% | 19.00ns | 2.500µs | 5.00x [4.99, 5.01] |")
	if rows := report.Tables[0].Rows; rows[0].Tone != benchstat.Better || rows[1].Tone != benchstat.Worse || len(report.Warnings) > 0 {
		t.Errorf("tones %q and %q, warnings %q", rows[0].Tone, rows[1].Tone, report.Warnings)
	}
}

func TestFewSamplesGiveNoInterval(t *testing.T) {
	report := benchstat.Variants(read(t, "f", steady("A/variant=default", 2, 10)+steady("A/variant=peer", 2, 20)))
	wantIn(t, written(t, report.WriteText), "± ∞", "2.00x [?]", "Too few samples")
}

func TestSpeedIntervalHoldsTheTrueRatio(t *testing.T) {
	const trials = 1000
	random := rand.New(rand.NewPCG(5, 6))
	held := 0
	for range trials {
		text := noisy(random, "A/variant=default", 10, 1000, 0.5) + noisy(random, "A/variant=peer", 10, 3000, 0.5)
		record := records(t, benchstat.Variants(read(t, "f", text)))[0]
		low, _ := strconv.ParseFloat(record["speed_low"], 64)
		high, _ := strconv.ParseFloat(record["speed_high"], 64)
		if low <= 3 && 3 <= high {
			held++
		}
	}
	if share := float64(held) / trials; math.Abs(share-0.96) > 0.02 {
		t.Errorf("the 95%% interval held the ratio in %.1f%% of trials", 100*share)
	}
}
