package benchstat_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestAgreesWithBenchstat runs x/perf's command on the same files. The samples
// have ties, unequal counts, and counts on both sides of where its U test turns
// from exact to approximate.
func TestAgreesWithBenchstat(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var before, after string
	for i, n := range []int{1, 3, 5, 6, 10, 10, 10, 10, 17, 24, 30, 60} {
		for _, size := range []float64{1, 1000} { // one decimal leaves the small ones tied
			name := fmt.Sprintf("Row%d/size=%g", i, size)
			before += noisy(random, name, n, size, 0.5)
			after += noisy(random, name, n+i%2, size*(0.8+0.1*float64(i%5)), 0.5)
		}
	}
	before += strings.ReplaceAll(before, "ns/op", "MB/s")
	after += strings.ReplaceAll(after, "ns/op", "MB/s")

	ours := map[[2]string][]string{}
	c := compare(t, before, after)
	report := c.Report(nil)
	data := records(t, report)
	for _, table := range report.Tables {
		for _, row := range table.Rows {
			record := data[slices.IndexFunc(data, func(r map[string]string) bool {
				return r["benchmark"] == row.Cells[0] && r["unit"] == table.Title
			})]
			interval := func(cell string) string { return strings.TrimSpace(cell[strings.Index(cell, "±")+len("±"):]) }
			ours[[2]string{table.Title, row.Cells[0]}] = []string{
				record["old_median"], interval(row.Cells[1]), record["new_median"], interval(row.Cells[2]),
				row.Cells[3], fmt.Sprintf("p=%s n=%s", row.Cells[4], row.Cells[5]),
			}
		}
	}

	unit, agreed := "", 0
	for _, row := range runBenchstat(t, before, after) {
		switch {
		case row[0] == "":
			unit = row[1]
		case strings.HasPrefix(row[0], "Row"):
			for _, median := range []*string{&row[1], &row[3]} {
				value, _ := strconv.ParseFloat(*median, 64)
				*median = strconv.FormatFloat(value, 'g', -1, 64)
			}
			if got := ours[[2]string{unit, row[0]}]; !slices.Equal(got, row[1:]) {
				t.Errorf("%s %s:\n got %q\nwant %q", row[0], unit, got, row[1:])
			}
			agreed++
		}
	}
	if agreed != len(c.Changes) || agreed != 48 {
		t.Errorf("benchstat has %d rows and we have %d, want 48", agreed, len(c.Changes))
	}
}

func runBenchstat(t *testing.T, files ...string) [][]string {
	t.Helper()
	args := []string{"tool", "benchstat", "-format", "csv"}
	for _, content := range files {
		path := filepath.Join(t.TempDir(), "results.txt")
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	reader := csv.NewReader(strings.NewReader(string(out)))
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}
