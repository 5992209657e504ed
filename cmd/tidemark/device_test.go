package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/queue"
	"github.com/tidemark/tidemark/queue/queuetest"
)

func TestDevicesAccountsForEveryVendor(t *testing.T) {
	in := tidemarkIn(t, "", "devices").exits(0).prints("device model variants")
	for _, vendor := range queue.Vendors() {
		found, err := vendor.List()
		if err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			in.prints(vendor.Name + " " + strings.Join(strings.Fields(reason), " "))
		}
		for _, info := range found {
			in.prints(info.Name+" ", strings.Join(info.Variants, ", "))
		}
	}
}

func TestCheck(t *testing.T) {
	first := queuetest.Names(queuetest.Options{})[0]
	tidemarkIn(t, "", "check", "--device=cpu", "--run=^"+first+"$").exits(0).
		prints("Checking cpu", "1 passed, 0 failed").complains("checking")
}

func TestCheckFailsIfACaseDoes(t *testing.T) {
	var out strings.Builder
	err := showResults(&out, slices.Values([]queuetest.Result{
		{Name: "a/fine"},
		{Name: "a/early", Outcome: queuetest.Failed, Detail: "done too soon"},
		{Name: "a/absent", Outcome: queuetest.Skipped, Detail: "no such thing"},
	}), 3)
	want := "failed   a/early: done too soon\nskipped  a/absent: no such thing\n1 passed, 1 failed, 1 skipped\n"
	if !errors.Is(err, errUnfit) || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestBenchWritesWhatReportAndCompareRead(t *testing.T) {
	dir := t.TempDir()
	in := tidemarkIn(t, dir, "bench", "--run=^QueryDone/goroutines=1/", "--time=1ms", "--out=run.txt").exits(0).
		prints("device: cpu", "QueryDone/goroutines=1 default", "speed vs peer").complains("measuring")
	if saved := tidemarkIn(t, dir, "report", "run.txt").exits(0); saved.stdout.String() != in.stdout.String() {
		t.Errorf("the file gives\n%s\nand the run gave\n%s", &saved.stdout, &in.stdout)
	}
	tidemarkIn(t, dir, "compare", "run.txt", "run.txt", "--fail-over=1%").exits(0)
}

func TestMistakesAreRefusedBeforeAnyWork(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "run.txt"), []byte("earlier"), 0o666))
	for args, message := range map[string]string{
		"bench --out run.txt --run (":          "missing closing )",
		"bench --out run.txt --run Nothing":    `matches "Nothing"`,
		"bench --out run.txt --device abacus":  `"abacus"`,
		"bench --out run.txt --device cuda:99": "cuda:99",
		"bench --out run.txt --rounds 0":       "must be positive",
		"bench --out absent/run.txt":           "cannot write absent/run.txt",
		"bench --out .":                        "it is a directory",
		"check --run (":                        "missing closing )",
		"check --run Nothing":                  "their groups are",
		"check --device abacus":                `"abacus"`,
		"check --variant abacus":               `tidemark: open cpu: variant "abacus"`,
	} {
		in := tidemarkIn(t, dir, strings.Fields(args)...).exits(exitTrouble).complains(message)
		if in.stdout.Len() > 0 || strings.Contains(in.stderr.String(), "%") {
			t.Errorf("%s began to work:\n%s%s", args, &in.stdout, &in.stderr)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || content(t, dir, "run.txt") != "earlier" {
		t.Errorf("the failed runs left %v", entries)
	}
}

func TestBenchThatFailsInPartKeepsBothFiles(t *testing.T) {
	const raw = "BenchmarkGood 1 5 ns/op\n"
	dir, failure := t.TempDir(), errors.New("one row failed")
	command := benchCommand{Out: outFile(filepath.Join(dir, "run.txt"))}
	must(t, command.Out.write([]byte("earlier")))
	if err := command.publish([]byte(raw), failure); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	if content(t, dir, "run.txt") != "earlier" {
		t.Error("the earlier results were lost")
	}
	tidemarkIn(t, dir, "report", "run.txt.partial").exits(0).prints("Good", "the run failed")
}
