package benchstat

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	pageWidth = 80
	gutter    = "  "
)

// WriteText writes the report for a terminal. Prose and remarks wrap at 80
// columns; a table is wider than that only if its names make it so.
func (r *Report) WriteText(w io.Writer) error {
	var page strings.Builder
	for _, fact := range r.Setup {
		page.WriteString(wrap(fact.Key+": "+fact.Value, ""))
	}
	for _, table := range r.Tables {
		page.WriteString("\n" + wrap(table.Title, ""))
		table.writeText(&page)
	}
	page.WriteString("\n" + wrap(r.Legend, ""))
	for _, warning := range r.Warnings {
		page.WriteString("\n" + wrap("Warning: "+warning, ""))
	}
	if r.Verdict != "" {
		page.WriteString("\n" + wrap(r.Verdict, ""))
	}
	_, err := io.WriteString(w, strings.TrimLeft(page.String(), "\n"))
	return err
}

// writeText gives sections and remarks lines of their own, to keep rows narrow.
func (t Table) writeText(page *strings.Builder) {
	rows := [][]string{make([]string, len(t.Columns))}
	for c, column := range t.Columns {
		if column.Kind == Label || column.Kind == Figure {
			rows[0][c] = column.Heading
		}
	}
	for _, row := range t.Rows {
		rows = append(rows, row.Cells)
	}
	widths := make([]int, len(t.Columns))
	for _, cells := range rows {
		for c, cell := range cells {
			widths[c] = max(widths[c], utf8.RuneCountInString(cell))
		}
	}
	for _, cells := range rows {
		var line []string
		remark := ""
		for c, cell := range cells {
			switch t.Columns[c].Kind {
			case Section:
				page.WriteString(wrap(cell, ""))
				line = append(line, "")
			case Remark:
				remark = wrap(cell, gutter+gutter+gutter)
			case Label:
				line = append(line, fmt.Sprintf("%-*s", widths[c], cell))
			case Figure:
				line = append(line, fmt.Sprintf("%*s", widths[c], cell))
			}
		}
		page.WriteString(Printable(strings.TrimRight(strings.Join(line, gutter), " ")) + "\n" + remark)
	}
}

// wrap breaks text into indented lines that fit the page. Empty text gives no line.
func wrap(text, indent string) string {
	var lines strings.Builder
	line := ""
	for _, word := range strings.Fields(Printable(text)) {
		switch {
		case line == "":
			line = indent + word
		case utf8.RuneCountInString(line+word) < pageWidth:
			line += " " + word
		default:
			lines.WriteString(line + "\n")
			line = indent + word
		}
	}
	if line != "" {
		lines.WriteString(line + "\n")
	}
	return lines.String()
}
