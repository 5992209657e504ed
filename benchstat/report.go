package benchstat

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"
)

// A Report is what every format shows. All its strings are plain text, which
// each writer escapes in its own way.
type Report struct {
	Title    string
	Setup    []Fact
	Verdict  string   // the conclusion in one sentence, if there is one
	Warnings []string // reasons to doubt the figures
	Tables   []Table
	Legend   string

	data Table // every figure unrounded, one benchmark and unit a row
}

// A Table is a grid of cells under a title, which may be empty.
type Table struct {
	Title   string
	Columns []Column
	Rows    []Row
}

// A Column is a heading and the kind of the cells under it.
type Column struct {
	Heading string
	Kind    Kind
}

// Kind tells a writer how to lay a column out.
type Kind int

// The kinds of column.
const (
	Label   Kind = iota // text, aligned left
	Figure              // our own numbers, aligned right
	Section             // text that heads a run of rows, and is empty in all but the first
	Remark              // text that a narrow page may move under its row
)

// A Row has a cell for each column.
type Row struct {
	Cells []string
	Tone  Tone
}

// Tone says whether a row is good or bad news.
type Tone string

// The tones. A row with no news has the zero value.
const (
	Better Tone = "better"
	Worse  Tone = "worse"
)

func columns(kind Kind, headings ...string) []Column {
	list := make([]Column, len(headings))
	for i, heading := range headings {
		list[i] = Column{heading, kind}
	}
	return list
}

// withoutEmptyColumns drops the columns in which no row has anything.
func (t Table) withoutEmptyColumns() Table {
	slim := Table{Title: t.Title, Rows: make([]Row, len(t.Rows))}
	for c, column := range t.Columns {
		used := false
		for _, row := range t.Rows {
			used = used || row.Cells[c] != ""
		}
		if !used {
			continue
		}
		slim.Columns = append(slim.Columns, column)
		for r, row := range t.Rows {
			slim.Rows[r] = Row{append(slim.Rows[r].Cells, row.Cells[c]), row.Tone}
		}
	}
	return slim
}

// WriteCSV writes one table of unrounded figures, times in seconds. It has no
// place for the verdict and the warnings, which the caller should show.
func (r *Report) WriteCSV(w io.Writer) error {
	records := make([][]string, 1+len(r.data.Rows))
	for c, column := range r.data.Columns {
		records[0] = append(records[0], column.Heading)
		for i, row := range r.data.Rows {
			cell := Printable(row.Cells[c])
			if column.Kind != Figure && strings.IndexAny(cell, "=+-@") == 0 {
				cell = "'" + cell // or a spreadsheet would run it as a formula
			}
			records[i+1] = append(records[i+1], cell)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// Printable replaces the characters that would steer a terminal, break a line
// or reorder the text around them.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, s)
}
