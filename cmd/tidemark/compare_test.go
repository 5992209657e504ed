package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/internal/scratchrepo"
)

func resultFiles(t *testing.T) string {
	t.Helper()
	samples := func(count, ns int) (text string) {
		for i := range count {
			for _, goroutines := range []int{1, 4} {
				text += fmt.Sprintf("BenchmarkQuery/goroutines=%d/variant=default-8 1000 %d ns/op\n", goroutines, ns+i)
			}
		}
		return text
	}
	dir := t.TempDir()
	must(t, scratchrepo.Write(dir, scratchrepo.Files{
		"old.txt": samples(10, 1000), "slow.txt": samples(10, 1200), "once.txt": samples(1, 1200),
		"damaged.txt": samples(1, 1000) + "BenchmarkQuery 1000 1o3 ns/op\n", "tests.txt": "PASS\n",
		"crashed.txt": samples(10, 1000) + "panic: boom\n",
	}))
	return dir
}

func TestCompareExitCodes(t *testing.T) {
	dir := resultFiles(t)
	for _, c := range []struct {
		args           string
		code           int
		output, errors string
	}{
		{"old.txt slow.txt", 0, "+19.91%", ""},
		{"old.txt slow.txt --fail-over 25%", 0, "No significant regression of 25%", ""},
		{"old.txt old.txt --fail-over 0%", 0, "No significant regression", ""},
		{"old.txt slow.txt --fail-over 10%", exitFailed, "10 regression", "Query/goroutines=1/variant=default (+19.91% sec/op)"},
		{"old.txt slow.txt --fail-over 10% --format csv", exitFailed, ",regression", "regression"},
		{"old.txt slow.txt --fail-over 10% --format markdown", exitFailed, "| regression |", "regression"},
		{"old.txt slow.txt --fail-over 10% --format html", exitFailed, "<td>regression</td>", "regression"},
		{"old.txt once.txt --format csv", 0, "old_median", "Too few samples"},
		{"old.txt once.txt --fail-over 10%", exitUndecided, "undecided", "too few samples"},
		{"old.txt crashed.txt --fail-over 10%", exitTrouble, "The new run is incomplete", "crashed.txt:21: the run failed"},
		{"crashed.txt old.txt --fail-over 10%", 0, "the run failed", ""},
		{"old.txt damaged.txt", exitTrouble, "", "damaged.txt:3:"},
		{"old.txt tests.txt", exitTrouble, "", "tests.txt: no benchmark results"},
		{"absent.txt old.txt", exitTrouble, "", "absent.txt"},
		{"old.txt", exitTrouble, "", "two files"},
		{"- -", exitTrouble, "", "only one"},
		{"old.txt slow.txt --fail-over 10", exitTrouble, "", "such as 10%"},
		{"old.txt slow.txt --format pdf", exitTrouble, "", "markdown"},
		{"old.txt slow.txt --run Query", exitTrouble, "", "--run needs --base"},
		{"old.txt slow.txt --out ./old.txt", exitTrouble, "", "would replace"},
		{"old.txt slow.txt --out absent/report.txt", exitTrouble, "", "cannot write absent/report.txt"},
		{"--base HEAD --run (", exitTrouble, "", "missing closing )"},
		{"--base HEAD --count 0", exitTrouble, "", "must be positive"},
		{"--base HEAD --save-old x --save-new ./x", exitTrouble, "", "both write"},
	} {
		tidemarkIn(t, dir, strings.Fields("compare "+c.args)...).exits(c.code).prints(c.output).complains(c.errors)
	}
}

func TestCompareReadsStandardInput(t *testing.T) {
	dir := resultFiles(t)
	in := tidemarkIn(t, dir, "compare", "old.txt", "-")
	in.Stdin = strings.NewReader(content(t, dir, "slow.txt"))
	in.exits(0).prints("new: standard input", "+19.91%")
}

func TestOutSparesTheFileBehindStandardInput(t *testing.T) {
	dir := resultFiles(t)
	results, err := os.Open(filepath.Join(dir, "old.txt"))
	must(t, err)
	defer results.Close()
	in := tidemarkIn(t, dir, "report", "-", "--out=old.txt")
	in.Stdin = results
	in.exits(exitTrouble).complains("would replace")
}

func TestReport(t *testing.T) {
	dir := resultFiles(t)
	report := func(args string) *invocation { return tidemarkIn(t, dir, strings.Fields("report old.txt "+args)...) }
	report("").exits(0).prints("Query/goroutines=4 default 1.005µs")
	report("--format html").exits(0).prints(`alt="scaling/Query"`, `alt="latency/Query/goroutines=4"`)
	report("--format svg --plot scaling/Query").exits(0).prints("<svg", ">goroutines<")
	report("--format svg --plot Query").exits(exitTrouble).complains("scaling/Query", "latency/Query/goroutines=1")
	report("--plot scaling/Query").exits(exitTrouble).complains("--format svg or png")
	report("--out -").exits(0).prints("Query/goroutines=4 default")
	report("--format text --out table.csv").exits(0)
	report("--out plot.png").exits(0)
	if strings.Contains(content(t, dir, "table.csv"), ",default,") {
		t.Error("the file's ending overruled --format")
	}
	if !strings.HasPrefix(content(t, dir, "plot.png"), "\x89PNG") {
		t.Error("plot.png is no PNG")
	}
}

func TestOutReplacesAFileOnlyOnSuccess(t *testing.T) {
	dir, outDir := resultFiles(t), t.TempDir()
	out := filepath.Join(outDir, "report.txt")
	must(t, os.WriteFile(out, []byte("earlier"), 0o600))
	tidemarkIn(t, dir, "report", "damaged.txt", "--out", out).exits(exitTrouble)
	if got := content(t, outDir, "report.txt"); got != "earlier" {
		t.Errorf("a failed run left %q", got)
	}
	tidemarkIn(t, dir, "report", "old.txt", "--out", out).exits(0)
	if entries, _ := os.ReadDir(outDir); len(entries) != 1 || !strings.Contains(content(t, outDir, "report.txt"), "Query") {
		t.Errorf("a good run left %v", entries)
	}
}
