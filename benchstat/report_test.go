package benchstat_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/benchstat"
)

// reportsOn returns both kinds of report, with text in every place that input reaches.
func reportsOn(t *testing.T, text string) []*benchstat.Report {
	t.Helper()
	run := func(ns float64) *benchstat.Results {
		results := steady(text, 10, ns) + steady("B/variant="+text, 2, ns) + "BenchmarkC 1 1 " + text + "\n"
		return read(t, text, "cpu: "+text+"\npkg: "+text+"\n"+results+"pkg: other\n"+results)
	}
	return []*benchstat.Report{benchstat.Variants(run(1)), benchstat.Compare(run(1), run(2)).Report(new(tenPercent))}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	code := regexp.MustCompile("`` \\S+ ``|`[^`\\s]+`")
	for _, name := range []string{"<img>", "*bold*", "[a](b)", "@someone", "#12", ":smile:", "$x$", "&amp;", "X|Y", "X`Y"} {
		for _, report := range reportsOn(t, name) {
			page := written(t, report.WriteMarkdown)
			wantIn(t, page, name)
			for line := range strings.Lines(page) {
				if strings.Contains(code.ReplaceAllString(line, ""), name) {
					t.Errorf("%q is outside code in %q", name, line)
				}
				if strings.HasPrefix(line, "|") && strings.Contains(line, "X|Y") {
					t.Errorf("a name ends a cell in %q", line)
				}
			}
		}
	}
}

func TestNamesAreNoFormulasInCSV(t *testing.T) {
	for _, name := range []string{`=SUM(1,"2")`, "+A1", "-A1", "@A1"} {
		for _, report := range reportsOn(t, name) {
			quoted := 0
			for _, record := range records(t, report) {
				for heading, cell := range record {
					if strings.HasPrefix(cell, name) {
						t.Errorf("%s is the formula %q", heading, cell)
					}
					if cell == "'"+name {
						quoted++
					}
				}
			}
			if quoted == 0 {
				t.Errorf("%q is missing", name)
			}
		}
	}
}

func TestNamesDoNotSteerATerminal(t *testing.T) {
	for _, report := range reportsOn(t, "A\x1b[2J\u202eB") {
		page := written(t, report.WriteText) + written(t, report.WriteMarkdown) + written(t, report.WriteCSV)
		if strings.ContainsAny(page, "\x1b\u202e") {
			t.Errorf("got %q", page)
		}
	}
}
