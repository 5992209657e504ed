package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/benchstat/htmlreport"
)

// rendering is the flags that choose a report's form and where it goes.
type rendering struct {
	Format *string `enum:"text,markdown,csv,html,svg,png" help:"One of ${enum}. The last two draw one plot. The default goes by the ending of --out, and is otherwise text."`
	Plot   string  `placeholder:"NAME" help:"The plot to draw as svg or png, such as scaling/QueryDone. The default is the first."`
	Out    outFile `placeholder:"FILE" help:"Write the report here instead of to standard output."`
}

var formatsByEnding = map[string]string{".md": "markdown", ".csv": "csv", ".htm": "html", ".html": "html", ".svg": "svg", ".png": "png"}

func (r rendering) format() string {
	if r.Format != nil {
		return *r.Format
	}
	return cmp.Or(formatsByEnding[strings.ToLower(filepath.Ext(string(r.Out)))], "text")
}

func (r rendering) isImage() bool { return r.format() == "svg" || r.format() == "png" }

func (r rendering) check(inputs ...string) error {
	if r.Plot != "" && !r.isImage() {
		return errors.New("--plot needs --format svg or png")
	}
	for _, input := range inputs {
		if r.Out.sameAs(input) {
			return fmt.Errorf("--out would replace the results in %s", input)
		}
	}
	return nil
}

func (r rendering) render(report *benchstat.Report, figures []*htmlreport.Figure) error {
	var content bytes.Buffer
	var err error
	switch r.format() {
	case "text":
		err = report.WriteText(&content)
	case "markdown":
		err = report.WriteMarkdown(&content)
	case "csv":
		err = report.WriteCSV(&content)
	case "html":
		err = htmlreport.Write(&content, report, figures)
	default:
		var figure *htmlreport.Figure
		if figure, err = r.choose(figures); err == nil {
			err = figure.Write(&content, r.format())
		}
	}
	if err != nil {
		return err
	}
	if r.format() == "csv" || r.isImage() { // these have no place for warnings
		for _, warning := range report.Warnings {
			fmt.Fprintln(os.Stderr, "Warning:", benchstat.Printable(warning))
		}
	}
	return cmp.Or(r.Out, "-").write(content.Bytes())
}

func (r rendering) choose(figures []*htmlreport.Figure) (*htmlreport.Figure, error) {
	if len(figures) == 0 {
		return nil, errors.New("nothing to plot: no benchmark has a time above zero")
	}
	var names []string
	for _, figure := range figures {
		if r.Plot == "" || figure.Name() == r.Plot {
			return figure, nil
		}
		names = append(names, figure.Name())
	}
	return nil, fmt.Errorf("no plot is named %q; there are:\n  %s", r.Plot, strings.Join(names, "\n  "))
}
