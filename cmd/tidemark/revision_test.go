//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/internal/scratchrepo"
)

// subject returns benchmarks that report set figures, so that no verdict here
// depends on the machine. Each start of its binary appends its side to $STARTS.
func subject(side string, changedNs int, more string) string {
	return fmt.Sprintf(`package subject

import ("fmt"; "os"; "testing"; "time")

func init() {
	log, _ := os.OpenFile(os.Getenv("STARTS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	log.WriteString(%q)
}

func takes(ns float64) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportMetric(ns, "ns/op")
		b.ReportMetric(0, "B/op")
		b.ReportMetric(0, "allocs/op")
	}
}

func BenchmarkSet(b *testing.B) {
	b.Run("same(a|b)-2", takes(100))
	b.Run("changed", takes(%d))
}

func BenchmarkStuck(b *testing.B) {
	if path := os.Getenv("STUCK"); path != "" {
		os.CreateTemp("", "litter")
		os.WriteFile(path+".draft", fmt.Append(nil, os.Getpid()), 0o666)
		os.Rename(path+".draft", path)
		time.Sleep(time.Minute)
	}
	b.Skip()
}
%s`, side, changedNs, more)
}

// A repository has an uncommitted slowdown, and checks at the end of the test
// that nothing in it was touched and no temporary file is left.
type repository struct {
	t               *testing.T
	dir, temp, logs string
}

func newRepository(t *testing.T, more string) repository {
	t.Parallel()
	r := repository{t, t.TempDir(), t.TempDir(), t.TempDir()}
	must(t, scratchrepo.Create(r.dir, scratchrepo.Files{
		"p/subject_test.go": subject("o", 100, ""), ".gitattributes": "*_test.go export-ignore\n",
	}))
	must(t, scratchrepo.Write(r.dir, scratchrepo.Files{"p/subject_test.go": subject("n", 120, more), "untracked": "mine"}))
	before := r.snapshot()
	t.Cleanup(func() {
		if after := r.snapshot(); !maps.Equal(before, after) {
			t.Errorf("the repository changed from\n%v\nto\n%v", before, after)
		}
		if left, _ := os.ReadDir(r.temp); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return r
}

func (r repository) snapshot() map[string]string {
	files := map[string]string{}
	must(r.t, filepath.Walk(r.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return files
}

func (r repository) compare(subdir string, args ...string) *invocation {
	in := tidemarkIn(r.t, filepath.Join(r.dir, subdir), append([]string{"compare", "--benchtime=1ns"}, args...)...)
	in.Env = append(in.Env, "TMPDIR="+r.temp, "STARTS="+filepath.Join(r.logs, "starts"))
	return in
}

func TestBaseRunsTheSidesInterleaved(t *testing.T) {
	r := newRepository(t, "func BenchmarkAdded(b *testing.B) { takes(1)(b) }")
	r.compare("p", "--base=HEAD", "--fail-over=10%", "--count=6", "--save-old", r.logs+"/old", "--save-new", r.logs+"/new").
		exits(exitFailed).complains("measuring").
		prints("Set/same(a|b)-2 100.0ns ± 0% 100.0ns ± 0% ~", "+20.00% 0.002 6 regression", "Only in work tree, so not compared: Added.")

	// After each side's trial run, a round is Set on both sides, then Added.
	// Each side leads in half of them.
	starts := strings.TrimPrefix(content(t, r.logs, "starts"), "no")
	rounds := strings.NewReplacer("onn", "O", "non", "N").Replace(starts)
	if len(rounds) != 6 || strings.Count(rounds, "O") != 3 || strings.Count(rounds, "N") != 3 {
		t.Errorf("the binaries started in the order %s", starts)
	}
	tidemarkIn(t, r.logs, "compare", "old", "new", "--fail-over=10%").exits(exitFailed).prints("+20.00% 0.002 6 regression")
}

func TestBaseSamplesOnlySuspectsAgain(t *testing.T) {
	r := newRepository(t, "")
	r.compare("", "--base=HEAD", "--fail-over=10%", "--count=1", "--run=Set").exits(exitFailed).
		prints("~ 1.000 4 Set/changed", "+20.00% 0.002 6 regression")
}

// The benchmark marks the file that it runs from, and fails if that has the mark already.
func TestBaseRunsEachSampleFromAFreshFile(t *testing.T) {
	r := newRepository(t, `func BenchmarkFresh(b *testing.B) {
		self, _ := os.Executable()
		if info, err := os.Stat(self); err != nil || info.ModTime().Unix() == 1 { b.Fatal("this file has run before", err) }
		if err := os.Chtimes(self, time.Time{}, time.Unix(1, 0)); err != nil { b.Fatal(err) }
		b.Run("done", takes(1))
	}`)
	r.compare("", "--base=HEAD", "--count=2", "--run=Set|Fresh").exits(0).prints("Fresh/done")
}

func TestBaseLetsEachSideFindItsOwnTestdata(t *testing.T) {
	t.Parallel()
	r := repository{t, t.TempDir(), t.TempDir(), t.TempDir()}
	must(t, scratchrepo.Create(r.dir, scratchrepo.Files{"p/testdata/ns": "1", "p/subject_test.go": `package subject

import ("os"; "path/filepath"; "runtime"; "testing")

func BenchmarkData(b *testing.B) {
	_, source, _, _ := runtime.Caller(0)
	for name, dir := range map[string]string{"caller": filepath.Dir(source), "cwd": "."} {
		data, err := os.ReadFile(filepath.Join(dir, "testdata", "ns"))
		if err != nil { b.Fatal(err) }
		b.Run(name, func(b *testing.B) { b.ReportMetric(float64(100*len(data)), "ns/op") })
	}
}`}))
	must(t, scratchrepo.Write(r.dir, scratchrepo.Files{"p/testdata/ns": "22"}))
	in := r.compare("", "--base=HEAD", "--count=6")
	in.Env = append(in.Env, "GOFLAGS="+os.Getenv("GOFLAGS")+" -trimpath=false") // or no benchmark finds its source
	in.exits(0).prints("Data/caller 100.0ns ± 0% 200.0ns", "Data/cwd 100.0ns ± 0% 200.0ns")
}

func TestBaseExplainsWhatStopsIt(t *testing.T) {
	r := newRepository(t, `func BenchmarkBroken(b *testing.B) { b.Fatal("out of order") }`)
	r.compare("", "--base=nowhere").exits(exitTrouble).complains(`"nowhere" is not a commit`)
	r.compare("", "--base=--all").exits(exitTrouble).complains("is not a commit")
	r.compare("", "--base=HEAD", "./absent").exits(exitTrouble).complains("work tree", "absent")
	r.compare("", "--base=HEAD", "--run=Nothing").exits(exitTrouble).complains(`no benchmark matches "Nothing"`)
	r.compare("", "--base=HEAD").exits(exitTrouble).complains("work tree", "out of order")

	r.compare("p", "--base=HEAD", "subject_test.go").exits(exitTrouble).complains("is a file")

	outside := r.compare("", "--base=HEAD")
	outside.Dir, outside.Env = r.logs, append(outside.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(r.logs))
	outside.exits(exitTrouble).complains("needs a git work tree")
}

func TestBaseTakesAbsolutePathsAndNewBenchmarks(t *testing.T) {
	r := newRepository(t, "func BenchmarkAdded(b *testing.B) { takes(1)(b) }")
	r.compare("", "--base=HEAD", "--count=1", "--run=Set", filepath.Join(r.dir, "...")).exits(0).prints("Set/changed 100.0ns")
	r.compare("", "--base=HEAD", "--run=Added").exits(exitUndecided).complains("HEAD", `no benchmark matches "Added"`)
}

func TestBaseKeepsTheSamplesBeforeAFailure(t *testing.T) {
	r := newRepository(t, `func BenchmarkFlaky(b *testing.B) {
		if starts, _ := os.ReadFile(os.Getenv("STARTS")); len(starts) > 5 { b.Fatal("out of order") }
	}`)
	r.compare("", "--base=HEAD", "--save-new", r.logs+"/new").exits(exitTrouble).complains("out of order")
	tidemarkIn(t, r.logs, "report", "new").exits(0).prints("Set/changed", "the run failed")
}

func TestBaseCleansUpWhenInterrupted(t *testing.T) {
	r := newRepository(t, "")
	in := r.compare("", "--base=HEAD")
	stuck := filepath.Join(r.logs, "stuck")
	in.Env = append(in.Env, "STUCK="+stuck)
	must(t, in.Start())
	for _, err := os.Stat(stuck); err != nil; _, err = os.Stat(stuck) {
		time.Sleep(10 * time.Millisecond)
	}
	must(t, in.Process.Signal(os.Interrupt))
	in.exits(exitInterrupted).complains("interrupted")

	benchmark, err := strconv.Atoi(content(t, r.logs, "stuck"))
	must(t, err)
	if syscall.Kill(benchmark, 0) == nil {
		t.Error("the benchmark is still running")
	}
}
