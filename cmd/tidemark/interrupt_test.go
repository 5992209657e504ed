//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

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
