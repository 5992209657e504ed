package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// A suite is some of the tests of one package.
type suite struct {
	pkg  string
	run  string // as for go test; empty for all
	race bool
}

// only narrows the suite to one test.
func (s suite) only(test string) suite {
	levels := strings.Split(test, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	s.run = strings.Join(levels, "/")
	return s
}

// firstFailure runs the suite, under an overlay unless that is empty. It returns
// the first test that failed, crashed or hung, or "" if all passed.
func (s suite) firstFailure(ctx context.Context, root, overlay string) (string, error) {
	timeout := "2m"
	if s.run != "" {
		timeout = "20s"
	}
	command := exec.CommandContext(ctx, "go", "test", "-json", "-failfast", "-count=1", "-vet=off", "-ldflags=-w",
		"-timeout="+timeout, "-run="+s.run, fmt.Sprintf("-race=%t", s.race), "-overlay="+overlay, s.pkg)
	command.Dir = root
	command.Env = append(command.Environ(), "RAPID_NOFAILFILE=true") // or a caught fault leaves a file in the tree
	output, exit := command.CombinedOutput()
	var running []string
	var text strings.Builder
	ran := false
	for line := range bytes.Lines(output) {
		var event struct{ Action, Test, Output string }
		if json.Unmarshal(line, &event) != nil {
			text.Write(line)
		}
		text.WriteString(event.Output)
		switch {
		case event.Test == "":
		case event.Action == "run":
			running, ran = append(running, event.Test), true
		case event.Action == "pass" || event.Action == "skip":
			running = slices.DeleteFunc(running, func(test string) bool { return test == event.Test })
		case event.Action == "fail":
			return event.Test, nil
		}
	}
	switch {
	case exit != nil && len(running) > 0:
		return running[len(running)-1], nil
	case exit != nil:
		return "", fmt.Errorf("go test %s failed outside any test: %w\n%s", s.pkg, exit, text.String())
	case !ran:
		return "", fmt.Errorf("no test of %s matches %q", s.pkg, s.run)
	}
	return "", nil
}
