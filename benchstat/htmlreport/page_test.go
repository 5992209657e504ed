package htmlreport_test

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"image/png"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/benchstat/htmlreport"
)

func results(t *testing.T, values string, names ...string) *benchstat.Results {
	t.Helper()
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "Benchmark%s 1 %s\n", name, values)
	}
	run, err := benchstat.Read(strings.NewReader(text.String()), names[0])
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// words returns the text that an SVG shows, and fails if it is not well formed.
func words(t *testing.T, svg []byte) (shown []string) {
	t.Helper()
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return shown
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(text)) > 0 {
			shown = append(shown, string(text))
		}
	}
}

func TestPageStandsAloneAndNamesStayText(t *testing.T) {
	const name = `<script>"&$x$`
	run := results(t, "5 ns/op 4 p50-ns 900 p99-ns", name+"/goroutines=1/variant=<b>", name+"/goroutines=12/variant=<b>")
	c := benchstat.Compare(run, run)
	var out strings.Builder
	if err := htmlreport.Write(&out, c.Report(nil), htmlreport.ComparisonFigures(c)); err != nil {
		t.Fatal(err)
	}
	page := out.String()
	if strings.Contains(page, "<script") || strings.Contains(page, "<b>") || !strings.Contains(html.UnescapeString(page), name) {
		t.Errorf("a name is lost, or became markup:\n%s", page)
	}
	var images [][]string
	for _, reference := range regexp.MustCompile(`(?:src|href)="([^#"][^"]*)"`).FindAllStringSubmatch(page, -1) {
		encoded, inline := strings.CutPrefix(html.UnescapeString(reference[1]), "data:image/svg+xml;base64,")
		svg, err := base64.StdEncoding.DecodeString(encoded)
		if !inline || err != nil {
			t.Fatalf("the page refers to %.80s", reference[1])
		}
		images = append(images, words(t, svg))
	}
	if len(images) != 3 {
		t.Fatalf("got %d plots, want one of scaling and two of latency", len(images))
	}
	for i, want := range [][]string{{name + ": time per operation", "goroutines", "12", "<b> old", "<b> new"}, {name + "/goroutines=1", "p99", "10ns"}} {
		for _, word := range want {
			if !slices.Contains(images[i], word) {
				t.Errorf("no %q in plot %d: %q", word, i, images[i])
			}
		}
	}
}

func TestFiguresOfAListOfCPUs(t *testing.T) {
	var names []string
	for _, f := range htmlreport.RunFigures(results(t, "5 ns/op", "A", "A-4", "B/goroutines=many")) {
		names = append(names, f.Name())
	}
	if want := []string{"scaling/A", "latency/A", "latency/A-4", "latency/B/goroutines=many"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestExtremeTimesAreDrawnOrLeftOut(t *testing.T) {
	for values, want := range map[string]int{
		"0 ns/op": 0, "3 B/op": 0, "1e-300 ns/op": 0, "1e308 ns/op": 0,
		"0.0001 ns/op 0 p50-ns": 3, "3e12 ns/op 1e308 p99-ns": 3,
	} {
		figures := htmlreport.RunFigures(results(t, values, "A/goroutines=1", "A/goroutines=2"))
		if len(figures) != want {
			t.Errorf("%s: got %d figures, want %d", values, len(figures), want)
		}
		for _, f := range figures {
			var image bytes.Buffer
			if err := f.Write(&image, "png"); err != nil {
				t.Fatal(err)
			}
			if _, err := png.Decode(&image); err != nil {
				t.Error(err)
			}
		}
	}
}
