package benchstat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Report lays the comparison out, a table for each package and unit. With a
// limit it also gives the verdict of [Comparison.Check] and marks the rows
// behind it; limit may be nil.
func (c *Comparison) Report(limit *Limit) *Report {
	report := &Report{
		Title:    c.New.Name + " against " + c.Old.Name,
		Setup:    []Fact{{"old", c.Old.Name}, {"new", c.New.Name}},
		Warnings: c.warnings(),
		Legend: "Medians, with 95% intervals. A change is shown if its p-value (Mann-Whitney) is 0.05 or less, " +
			"which chance alone gives one row in twenty.",
	}
	for _, fact := range c.New.Setup {
		if slices.Contains(c.Old.Setup, fact) {
			report.Setup = append(report.Setup, fact)
		}
	}
	report.data.Columns = slices.Concat(columns(Label, "package", "benchmark", "unit"),
		columns(Figure, "old_median", "old_low", "old_high", "old_samples",
			"new_median", "new_low", "new_high", "new_samples", "change_percent", "p"),
		columns(Label, "finding"))

	severalGroups := slices.ContainsFunc(c.Changes, func(ch Change) bool { return ch.Group != c.Changes[0].Group })
	tables := map[[2]string]int{}
	var scarce []string
	for _, ch := range c.Changes {
		finding := Within
		if limit != nil {
			finding = c.Finding(ch, *limit)
		}
		key := [2]string{ch.Group, ch.Unit}
		if _, ok := tables[key]; !ok {
			tables[key] = len(report.Tables)
			report.Tables = append(report.Tables, changeTable(ch, severalGroups))
		}
		table := &report.Tables[tables[key]]
		table.Rows = append(table.Rows, ch.row(finding))
		report.data.Rows = append(report.data.Rows, ch.data(finding))
		// A benchmark's changes are adjacent.
		if (ch.Old.unbounded() || ch.New.unbounded()) && (len(scarce) == 0 || scarce[len(scarce)-1] != ch.Name) {
			scarce = append(scarce, ch.Name)
		}
	}
	for i, table := range report.Tables {
		report.Tables[i] = table.withoutEmptyColumns()
	}
	report.warnOfScarce(scarce)
	if limit != nil {
		c.conclude(report, *limit)
	}
	return report
}

func (c *Comparison) conclude(report *Report, limit Limit) {
	report.Legend += fmt.Sprintf(" A regression must reach p = %.2g, which allows for the number of rows tested (%d).", c.level(), c.tests)
	report.Verdict = fmt.Sprintf("No significant regression of %v or more.", limit)
	if err := c.Check(limit); err != nil {
		report.Verdict = strings.ToUpper(err.Error()[:1]) + err.Error()[1:] + "."
	}
	var names []string
	_, suspects := c.Unsettled(limit)
	for _, pair := range suspects {
		names = append(names, pair.Name)
	}
	if len(names) > 0 {
		report.Warnings = append(report.Warnings,
			fmt.Sprintf("It would take more samples, or less noise, to rule out a regression of %v in: %s.", limit, listSome(names)))
	}
}

func changeTable(first Change, nameGroup bool) Table {
	table := Table{Title: first.Unit, Columns: slices.Concat(
		columns(Label, "benchmark"), columns(Figure, "old", "new", "change", "p", "n"), columns(Label, "finding"))}
	if nameGroup && first.Group != "" {
		table.Title += " in " + first.Group
	}
	return table
}

func (ch Change) row(finding Finding) Row {
	var row Row
	change, p, n := "", "", ""
	switch {
	case !ch.New.measured():
		change = "old only"
	case !ch.Old.measured():
		change = "new only"
	default:
		change, p, n = "~", fmt.Sprintf("%.3f", ch.Test.P), fmt.Sprint(ch.Test.N1)
		if ch.Test.N1 != ch.Test.N2 {
			n += fmt.Sprint("+", ch.Test.N2)
		}
		if ch.Test.P <= alpha {
			change = ch.percent()
			row.Tone = [...]Tone{Better, "", Worse}[1+cmp.Compare(ch.worsening(), 0)]
		}
	}
	row.Cells = []string{ch.Name, ch.Old.withInterval(ch.Unit), ch.New.withInterval(ch.Unit), change, p, n, string(finding)}
	return row
}

func (ch Change) data(finding Finding) Row {
	change, p := "", ""
	if ch.paired() {
		change, p = "0", exact(ch.Test.P)
		if ch.New.Center != ch.Old.Center {
			change = exact(100 * (ch.New.Center/ch.Old.Center - 1))
		}
	}
	return Row{Cells: slices.Concat([]string{ch.Group, ch.Name, ch.Unit},
		ch.Old.fields(), ch.New.fields(), []string{change, p, string(finding)})}
}
