package revision

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// command prepares a child whose temporary files fall inside the scratch
// directory, so that they go with it even if the child is killed.
func (s *Builds) command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+s.scratch, "TMPDIR="+s.scratch, "TMP="+s.scratch)
	cmd.WaitDelay = 5 * time.Second
	cancelWithDescendants(cmd)
	return cmd
}

// copyProgram writes the bytes itself: io.Copy may clone the file, which would
// leave its pages to be read from disk while it is being timed.
func copyProgram(to, from string) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	// A child that another goroutine forked now would hold the copy open for
	// writing, and starting it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(to, program, 0o700)
}

// output runs cmd. If it fails, the error ends with the last of what it printed.
func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	const mostLines = 30
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		lines := strings.Split(strings.TrimSpace(stdout.String()+stderr.String()), "\n")
		tail := strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
		return nil, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, tail)
	}
	return stdout.Bytes(), nil
}
