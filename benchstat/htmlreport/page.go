package htmlreport

import (
	"bytes"
	_ "embed" // for the page's template
	"encoding/base64"
	"html/template"
	"io"

	"github.com/tidemark/tidemark/benchstat"
)

// MaxFigures is the most figures that a page draws. It says how many it left out.
const MaxFigures = 400

//go:embed page.html
var pageSource string

var classes = map[benchstat.Kind]string{benchstat.Figure: "figure", benchstat.Remark: "remark"}

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"text":  benchstat.Printable,
	"class": func(c benchstat.Column) string { return classes[c.Kind] },
	"image": dataURL,
}).Parse(pageSource))

// Write writes report and figures as a page with no script and no outside reference.
func Write(w io.Writer, report *benchstat.Report, figures []*Figure) error {
	content := struct {
		*benchstat.Report
		Scaling, Latency []*Figure
		LeftOut          int
	}{Report: report, LeftOut: max(0, len(figures)-MaxFigures)}
	for _, f := range figures[:len(figures)-content.LeftOut] {
		if f.Kind == Scaling {
			content.Scaling = append(content.Scaling, f)
		} else {
			content.Latency = append(content.Latency, f)
		}
	}
	return page.Execute(w, content)
}

// dataURL returns f for an img element, where a browser runs nothing that an SVG holds.
func dataURL(f *Figure) (template.URL, error) {
	var svg bytes.Buffer
	err := f.Write(&svg, "svg")
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), err
}
