package benchstat_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/benchstat"
)

func read(t *testing.T, name, text string) *benchstat.Results {
	t.Helper()
	results, err := benchstat.Read(strings.NewReader(text), name)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func compare(t *testing.T, before, after string) *benchstat.Comparison {
	t.Helper()
	return benchstat.Compare(read(t, "old.txt", before), read(t, "new.txt", after))
}

// steady returns n results that climb from ns in steps of a thousandth of it.
func steady(name string, n int, ns float64) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "Benchmark%s \t 1000\t %g ns/op\n", name, ns+ns*float64(i)/1000)
	}
	return lines.String()
}

// noisy returns n results spread evenly from ns to ns*(1+spread).
func noisy(random *rand.Rand, name string, n int, ns, spread float64) string {
	var lines strings.Builder
	for range n {
		fmt.Fprintf(&lines, "Benchmark%s \t 1000\t %.1f ns/op\n", name, ns*(1+spread*random.Float64()))
	}
	return lines.String()
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var page strings.Builder
	if err := write(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// records returns the rows of report's CSV form, each keyed by the headings.
func records(t *testing.T, report *benchstat.Report) []map[string]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(written(t, report.WriteCSV))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var list []map[string]string
	for _, row := range rows[1:] {
		record := map[string]string{}
		for i, heading := range rows[0] {
			record[heading] = row[i]
		}
		list = append(list, record)
	}
	return list
}

// wantIn ignores how text is wrapped and aligned.
func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
