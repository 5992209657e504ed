package benchstat

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

var (
	// markup matches each word that GitHub could read as more than text:
	// emphasis, HTML, a link, a mention, an emoji, mathematics or a reference.
	markup    = regexp.MustCompile("\\S*(?:[\\\\`*_<>\\[\\]|~&#@$]|:\\S|www\\.)\\S*")
	backticks = regexp.MustCompile("`+")
)

// WriteMarkdown writes the report in GitHub's Markdown, with no top heading, so
// that it can stand inside another page.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var page strings.Builder
	if r.Verdict != "" {
		fmt.Fprintf(&page, "**%s**\n\n", inert(r.Verdict))
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&page, "> Warning: %s\n\n", inert(warning))
	}
	for _, fact := range r.Setup {
		fmt.Fprintf(&page, "- %s: %s\n", fact.Key, inert(fact.Value))
	}
	for _, table := range r.Tables {
		if table.Title != "" {
			fmt.Fprintf(&page, "\n#### %s\n", inert(table.Title))
		}
		table.writeMarkdown(&page)
	}
	fmt.Fprintf(&page, "\n%s\n", r.Legend)
	_, err := io.WriteString(w, strings.TrimLeft(page.String(), "\n"))
	return err
}

func (t Table) writeMarkdown(page *strings.Builder) {
	headings, rule := "\n|", "|"
	for _, column := range t.Columns {
		headings += " " + textCell(column.Heading) + " |"
		if column.Kind == Figure {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	page.WriteString(headings + "\n" + rule + "\n")
	for _, row := range t.Rows {
		for c, cell := range row.Cells {
			if t.Columns[c].Kind == Figure {
				cell = strings.Join(strings.Fields(cell), " ")
			} else {
				cell = textCell(cell)
			}
			page.WriteString("| " + cell + " ")
		}
		page.WriteString("|\n")
	}
}

// textCell is inert for a table, where a bar ends the cell even inside code.
func textCell(text string) string { return strings.ReplaceAll(inert(text), "|", `\|`) }

// inert sets each word that could be markup as code. Backslashes would not do:
// GitHub finds mentions and links after it has removed them.
func inert(text string) string {
	return markup.ReplaceAllStringFunc(Printable(text), func(word string) string {
		fence := "`"
		for _, run := range backticks.FindAllString(word, -1) {
			fence = max(fence, run+"`")
		}
		if fence != "`" {
			word = " " + word + " "
		}
		return fence + word + fence
	})
}
