// Package htmlreport draws benchmark results with gonum/plot, and writes them
// with their tables as one HTML file that needs nothing else.
package htmlreport

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tidemark/tidemark/benchstat"
)

// Kind says what a figure shows.
type Kind string

// The kinds of figure.
const (
	Scaling Kind = "scaling" // time against goroutines, a line for each variant
	Latency Kind = "latency" // the spread of a workload's times, a row for each variant
)

// A Figure is one plot, not yet drawn.
type Figure struct {
	Kind  Kind
	Title string

	axis   string // what a scaling figure counts
	series []*series
}

// A series is one variant on one side: a line or a row of a figure.
type series struct {
	variant, side string
	points        []point
}

type point struct {
	count          float64 // of goroutines, in a scaling figure
	time, p50, p99 benchstat.Estimate
}

// Name identifies the figure, for example "scaling/QueryDone".
func (f *Figure) Name() string { return string(f.Kind) + "/" + f.Title }

// RunFigures returns the figures of one run, those of scaling first.
func RunFigures(run *benchstat.Results) []*Figure { return figures([]string{""}, run) }

// ComparisonFigures returns figures that each show both sides.
func ComparisonFigures(c *benchstat.Comparison) []*Figure {
	return figures([]string{"old", "new"}, c.Old, c.New)
}

func figures(sides []string, runs ...*benchstat.Results) []*Figure {
	set := figureSet{byName: map[string]*Figure{}}
	for i, run := range runs {
		workloads := run.Workloads()
		oneGroup := !slices.ContainsFunc(workloads, func(w *benchstat.Workload) bool { return w.Group != workloads[0].Group })
		for _, w := range workloads {
			where := ""
			if !oneGroup {
				where = " in " + w.Group
			}
			for _, v := range w.Variants {
				p := point{
					time: run.Estimate(v.Benchmark, benchstat.TimeUnit),
					p50:  run.Estimate(v.Benchmark, benchstat.P50Unit),
					p99:  run.Estimate(v.Benchmark, benchstat.P99Unit),
				}
				if !drawable(p.time) {
					continue
				}
				set.add(Figure{Kind: Latency, Title: w.Name + where}, v.Name, sides[i], p)
				var axis, family string
				if axis, family, p.count = concurrency(w.Name); p.count > 0 {
					set.add(Figure{Kind: Scaling, Title: family + where, axis: axis}, v.Name, sides[i], p)
				}
			}
		}
	}
	list := slices.DeleteFunc(set.list, func(f *Figure) bool {
		return f.Kind == Scaling && !slices.ContainsFunc(f.series, func(s *series) bool { return len(s.points) > 1 })
	})
	slices.SortStableFunc(list, func(a, b *Figure) int { return cmp.Compare(b.Kind, a.Kind) })
	return list
}

// drawable reports whether e is a time that has a place on a logarithmic axis.
func drawable(e benchstat.Estimate) bool {
	const shortest, longest = 1e-15, 1e9 // seconds
	return len(e.Values) > 0 && e.Values[0] >= shortest && slices.Max(e.Values) <= longest
}

// concurrency finds a workload's "goroutines=N", or else the GOMAXPROCS of go
// test -cpu, and returns the name without it.
func concurrency(workload string) (axis, family string, count float64) {
	axis = "goroutines"
	number, family := benchstat.Param(workload, axis)
	if number == "" {
		axis = "GOMAXPROCS"
		number, family = benchstat.Procs(workload)
	}
	n, _ := strconv.ParseUint(cmp.Or(number, "1"), 10, 32) // 0 if it is no number
	return axis, family, float64(n)
}

type figureSet struct {
	list   []*Figure
	byName map[string]*Figure
}

// add puts p into the figure of that name, keeping a variant's two sides adjacent.
func (set *figureSet) add(figure Figure, variant, side string, p point) {
	f := set.byName[figure.Name()]
	if f == nil {
		f = &figure
		set.byName[f.Name()], set.list = f, append(set.list, f)
	}
	at := len(f.series)
	for i, s := range f.series {
		if s.variant == variant && s.side == side {
			s.points = append(s.points, p)
			return
		}
		if s.variant == variant {
			at = i + 1
		}
	}
	f.series = slices.Insert(f.series, at, &series{variant, side, []point{p}})
}

func (s *series) label() string {
	return benchstat.Printable(strings.TrimSpace(s.variant + " " + s.side))
}

// Write draws the figure as "svg" or "png".
func (f *Figure) Write(w io.Writer, format string) error {
	var (
		p      *plot.Plot
		height vg.Length
		err    error
	)
	if f.Kind == Scaling {
		p, height, err = f.drawScaling()
	} else {
		p, height, err = f.drawLatency()
	}
	if err != nil {
		return fmt.Errorf("drawing %s: %w", f.Name(), err)
	}
	var canvas vg.CanvasWriterTo
	switch format {
	case "svg":
		canvas = vgsvg.New(figureWidth, height)
	case "png":
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(figureWidth, height), vgimg.UseDPI(192))}
	default:
		return fmt.Errorf("a figure is drawn as svg or png, not %q", format)
	}
	whole := draw.New(canvas)
	whole.SetColor(color.White) // the margin too, for a page with a dark theme
	whole.Fill(whole.Path())
	p.Draw(draw.Crop(whole, margin, -margin, margin, -margin))
	var image bytes.Buffer
	if _, err := canvas.WriteTo(&image); err != nil {
		return err
	}
	data := image.Bytes()
	if format == "svg" {
		// The text was laid out in Liberation Sans. Arial has the same widths.
		data = bytes.ReplaceAll(data, []byte("font-family:Liberation Sans;"), []byte("font-family:Liberation Sans,Arial,sans-serif;"))
	}
	_, err = w.Write(data)
	return err
}
