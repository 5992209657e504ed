package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// asCommand makes the test binary act as tidemark, so that tests see real exit
// codes, streams and signals without a second build.
const asCommand = "TIDEMARK_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// An invocation is one run of the command.
type invocation struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr strings.Builder
}

func tidemarkIn(t *testing.T, dir string, args ...string) *invocation {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	in := &invocation{Cmd: exec.CommandContext(t.Context(), self, args...), t: t}
	in.Dir, in.Stdout, in.Stderr = dir, &in.stdout, &in.stderr
	in.Env = append(in.Environ(), asCommand+"=1", "TIDEMARK_DEVICE=cpu", "GORACE=atexit_sleep_ms=0")
	return in
}

// exits runs the command, or waits for it, and checks its exit code.
func (in *invocation) exits(code int) *invocation {
	in.t.Helper()
	finish := in.Run
	if in.Process != nil {
		finish = in.Wait
	}
	if err := finish(); in.ProcessState.ExitCode() != code {
		in.t.Fatalf("%q: got %v, want exit code %d\n%s%s", in.Args[1:], err, code, &in.stdout, &in.stderr)
	}
	return in
}

func (in *invocation) prints(parts ...string) *invocation {
	in.t.Helper()
	return in.contains("output", in.stdout.String(), parts)
}

func (in *invocation) complains(parts ...string) *invocation {
	in.t.Helper()
	return in.contains("errors", in.stderr.String(), parts)
}

// contains ignores how text is wrapped and aligned.
func (in *invocation) contains(stream, text string, parts []string) *invocation {
	in.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			in.t.Errorf("%q: no %q in its %s:\n%s", in.Args[1:], part, stream, text)
		}
	}
	return in
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func TestUsage(t *testing.T) {
	tidemarkIn(t, "").exits(0).prints("devices", "check", "bench", "compare", "report")
	tidemarkIn(t, "", "compare", "--help").exits(0).prints("--fail-over", "--base")
	tidemarkIn(t, "", "frobnicate").exits(exitTrouble).complains("frobnicate", "--help")
}
