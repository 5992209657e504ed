package benchstat

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrNoResults is wrapped by [Read] when its input holds no benchmark result.
var ErrNoResults = errors.New("no benchmark results")

const (
	namePattern     = `Benchmark(?:[^\p{Ll}\s]\S*)?`
	measuredPattern = `\d+(?:\s+(?:[-+]?[\d.]\S*|NaN|[-+]Inf)\s+[^\s\d]\S*)+$`
)

var (
	resultLine   = regexp.MustCompile(`^` + namePattern + `\s+` + measuredPattern)
	nameFirst    = regexp.MustCompile(`^(` + namePattern + `)(?:\s|$)`)
	measuredLine = regexp.MustCompile(`^` + measuredPattern)
	// A print that ends in no newline runs into the numbers, which go test parts by tabs.
	afterChatter = regexp.MustCompile(`^(?:` + namePattern + ` *\t)?([^\t]*?)(\d+\t.*\sns/op\b.*)`)
	numbersFirst = regexp.MustCompile(`^Benchmark\S+\s+\d+(?:\s|$)`)
	cutInUnit    = regexp.MustCompile(`\s(?:n|ns/|ns/o)$`)
	timedLine    = regexp.MustCompile(`Benchmark.*\sns/op\b|\d\s+[\d.]+ ns/op\b`)
	settingLine  = regexp.MustCompile(`^(?:(?:pkg|` + strings.Join(hardwareKeys, "|") + `):\s|Unit\s+\S+(?:\s+\w+=\S+)+$)`)
	failureLine  = regexp.MustCompile(`^FAIL\b|^panic: |--- FAIL: `)
	// Joined files keep their byte-order marks, and web pages give no-break spaces.
	plainText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u00a0", " ")
)

// splitLines returns the lines of text. The output inside go test -json events
// takes the place of the event that began its line, so line numbers hold.
func splitLines(text string) []string {
	lines := strings.Split(plainText.Replace(text), "\n")
	open := -1 // the line that the next event continues
	for i, line := range lines {
		var event struct{ Action, Output string }
		if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &event) != nil || event.Action == "" {
			continue
		}
		lines[i] = ""
		if open < 0 {
			open = i
		}
		output, complete := strings.CutSuffix(event.Output, "\n")
		lines[open] += strings.ReplaceAll(output, "\n", " ")
		if complete || lines[open] == "" {
			open = -1
		}
	}
	return lines
}

// dropChatter blanks each line that is neither a result nor a setting. A
// benchmark that prints splits its result in two, the name before the chatter
// and the numbers after it; the halves are joined. A line that was meant as a
// result and is not one is an error: dropping it would shift a median unseen.
func dropChatter(lines []string, file string) ([]string, error) {
	kept := make([]string, len(lines))
	waiting := "" // a name whose numbers have not come yet
	cut := -1     // a line that is cut short, unless those numbers come
	for i, raw := range lines {
		line := strings.TrimSpace(raw)
		name := nameFirst.FindStringSubmatch(line)
		if name != nil && cut >= 0 {
			break
		}
		if name == nil && waiting != "" || name != nil && !resultLine.MatchString(line) {
			line = withoutChatter(line, name)
		}
		switch {
		case strings.HasPrefix(line, `{"Time":`) && !json.Valid([]byte(line)):
			return nil, damaged(file, i, line)
		case name != nil && resultLine.MatchString(line) && !cutInUnit.MatchString(line):
			kept[i], waiting = line, ""
		case waiting != "" && measuredLine.MatchString(line) && strings.Contains(line, "\t"):
			kept[i], waiting, cut = waiting+" "+line, "", -1
		case timedLine.MatchString(line) && !strings.Contains(line, ".go:"):
			return nil, damaged(file, i, line)
		case name != nil && (waiting == "" || line == name[1] || strings.Contains(raw, "\t")):
			waiting = name[1]
			if numbersFirst.MatchString(line) {
				cut = i
			}
		case settingLine.MatchString(line):
			kept[i] = line
		}
	}
	if cut >= 0 {
		return nil, damaged(file, cut, lines[cut])
	}
	return kept, nil
}

// withoutChatter takes out of a line what was printed just before its numbers. The name is nil if it has none.
func withoutChatter(line string, name []string) string {
	parts := afterChatter.FindStringSubmatch(line)
	if parts == nil || strings.Contains(parts[1], "Benchmark") || strings.Contains(parts[1], ".go:") {
		return line
	}
	if name == nil {
		return parts[2]
	}
	return name[1] + " " + parts[2]
}

func damaged(file string, index int, line string) error {
	return fmt.Errorf("%s:%d: cannot read %q as a result; want the form %q",
		file, index+1, excerpt(line), "BenchmarkName 1000 12.5 ns/op")
}

// whyEmpty says why lines hold no result.
func whyEmpty(lines []string) string {
	find := func(part string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, part) })
	}
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" }) {
		return "it is empty"
	}
	if i := find("\x00"); i >= 0 {
		return fmt.Sprintf("line %d is binary, or UTF-16 without a byte-order mark; save it as UTF-8", i+1)
	}
	for _, cause := range []struct{ sign, meaning string }{
		{"[build failed]", "the build failed"},
		{"[setup failed]", "the build failed"},
		{"panic: ", "the run panicked"},
		{"FAIL", "the run failed"},
		{"--- SKIP: Benchmark", "the benchmarks were skipped"},
		{"sec/op", "this is a table made from results; give the output of go test -bench itself"},
		{"PASS", "tests ran but no benchmark did; give go test a -bench pattern that matches"},
		{"ok  ", "tests ran but no benchmark did; give go test a -bench pattern that matches"},
		{"[no test files]", "the package has no test files"},
	} {
		if i := find(cause.sign); i >= 0 {
			return fmt.Sprintf("line %d is %q: %s", i+1, excerpt(lines[i]), cause.meaning)
		}
	}
	return `no line has the form "BenchmarkName 1000 12.5 ns/op" that go test -bench prints`
}

// excerpt shortens a line of input for a message.
func excerpt(line string) string {
	const most = 100
	runes := []rune(strings.Join(strings.Fields(line), " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}
