//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutAddsToAFileThatTheShellHoldsOpen(t *testing.T) {
	dir := resultFiles(t)
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o666)
	must(t, err)
	defer log.Close()
	for reports, name := range []string{"/dev/stdout", "/dev/stderr", "/dev/fd/3"} {
		in := tidemarkIn(t, dir, "report", "old.txt", "--out", name)
		switch name {
		case "/dev/stdout":
			in.Stdout = log
		case "/dev/stderr":
			in.Stderr = log
		default:
			in.ExtraFiles = []*os.File{log}
		}
		in.exits(0)
		if got := strings.Count(content(t, dir, "log"), "Query/goroutines=4"); got != reports+1 {
			t.Errorf("after --out %s the log holds %d reports, want %d", name, got, reports+1)
		}
	}
}

func TestInterruptKeepsTheRowsSoFar(t *testing.T) {
	dir := t.TempDir()
	in := tidemarkIn(t, dir, "bench", "--rounds=1", "--time=20ms", "--wide", "--out=run.txt")
	in.Stderr = nil
	stderr, err := in.StderrPipe()
	must(t, err)
	must(t, in.Start())
	progress := bufio.NewReader(stderr)
	for bar := " 0%"; strings.HasSuffix(bar, " 0%"); {
		bar, err = progress.ReadString('%')
		must(t, err)
	}
	must(t, in.Process.Signal(os.Interrupt))
	_, err = io.Copy(io.Discard, progress)
	must(t, err)
	in.exits(exitInterrupted)
	tidemarkIn(t, dir, "report", "run.txt").exits(0).prints("QueryDone", "the run failed")
}

func TestInterruptEndsARunAndKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "run.txt"), []byte("earlier"), 0o666))
	for _, args := range [][]string{{"bench", "--rounds=100000", "--out=run.txt"}, {"check", "--long"}} {
		in := tidemarkIn(t, dir, args...)
		in.Stderr = nil
		progress, err := in.StderrPipe()
		must(t, err)
		must(t, in.Start())
		_, err = progress.Read(make([]byte, 1))
		must(t, err)
		must(t, in.Process.Signal(os.Interrupt))
		_, err = io.Copy(&in.stderr, progress)
		must(t, err)
		in.exits(exitInterrupted).complains("interrupted")
	}
	if got := content(t, dir, "run.txt"); got != "earlier" {
		t.Errorf("the file now holds %q", got)
	}
}
