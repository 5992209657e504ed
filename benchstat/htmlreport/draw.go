package htmlreport

import (
	"cmp"
	"image/color"
	"math"
	"regexp"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tidemark/tidemark/benchstat"
)

const (
	figureWidth = 420 * vg.Length(1)
	margin      = 6 * vg.Length(1)
	rowHeight   = 20 * vg.Length(1)
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.NRGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x44, 0x44, 0x44, 0xff},
}

// style returns s's colour and shape. The default and the peer keep theirs in
// every figure, and the old side is paler.
func (f *Figure) style(s *series) draw.GlyphStyle {
	order := []string{"default", "peer"}
	for _, other := range f.series {
		if other.variant != "" && !slices.Contains(order, other.variant) {
			order = append(order, other.variant)
		}
	}
	i := max(0, slices.Index(order, s.variant))
	shade := palette[i%len(palette)]
	if s.side == "old" {
		shade.A = 0x80
	}
	return draw.GlyphStyle{Color: shade, Radius: 2.5, Shape: plotutil.Shape(i + 5)}
}

func (f *Figure) newPlot() *plot.Plot {
	p := plot.New()
	p.Title.Text = benchstat.Printable(f.Title)
	for _, text := range []*draw.TextStyle{
		&p.Title.TextStyle, &p.Legend.TextStyle,
		&p.X.Label.TextStyle, &p.X.Tick.Label, &p.Y.Label.TextStyle, &p.Y.Tick.Label,
	} {
		text.Font.Variant, text.Font.Size = "Sans", 9
	}
	p.Title.TextStyle.Font.Size, p.Title.Padding = 11, 4
	p.Legend.Top, p.Legend.Padding = true, 3
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{0xe4}, color.Gray{0xe4}
	p.Add(grid)
	return p
}

func (f *Figure) drawScaling() (*plot.Plot, vg.Length, error) {
	p := f.newPlot()
	var ticks plot.ConstantTicks
	for _, s := range f.series {
		var marks struct {
			plotter.XYs
			plotter.YErrors
		}
		for _, pt := range slices.SortedFunc(slices.Values(s.points), func(a, b point) int { return cmp.Compare(a.count, b.count) }) {
			t := pt.time
			lo, hi := max(t.Lo, t.Values[0]), min(t.Hi, slices.Max(t.Values)) // finite with few samples too
			marks.XYs = append(marks.XYs, plotter.XY{X: pt.count, Y: t.Center})
			marks.YErrors = append(marks.YErrors, struct{ Low, High float64 }{t.Center - lo, hi - t.Center})
			if tick := (plot.Tick{Value: pt.count, Label: strconv.Itoa(int(pt.count))}); !slices.Contains(ticks, tick) {
				ticks = append(ticks, tick)
			}
		}
		line, dots, err := plotter.NewLinePoints(marks)
		if err != nil {
			return nil, 0, err
		}
		bars, err := plotter.NewYErrorBars(marks)
		if err != nil {
			return nil, 0, err
		}
		dots.GlyphStyle = f.style(s)
		line.Color, bars.Color, line.Width = dots.Color, dots.Color, 1.5
		if s.side == "old" {
			line.Dashes = []vg.Length{4, 3}
		}
		p.Add(line, bars, dots)
		if s.label() != "" {
			p.Legend.Add(s.label(), line, dots)
		}
	}
	p.X.Label.Text, p.X.Scale, p.X.Tick.Marker = f.axis, plot.LogScale{}, ticks
	p.X.Min, p.X.Max = p.X.Min/1.05, p.X.Max*1.05
	p.Title.Text += ": time per operation" // a label on a logarithmic Y axis would squeeze the plot
	timeAxis(&p.Y)
	leaveRoomForLegend(&p.X)
	return p, max(230, 70+12*vg.Length(len(f.series))), nil
}

func (f *Figure) drawLatency() (*plot.Plot, vg.Length, error) {
	p := f.newPlot()
	labels := make([]string, len(f.series))
	keyed := map[string]bool{}
	for i, s := range f.series {
		row := len(f.series) - 1 - i // the axis counts upwards
		labels[row] = s.label()
		pt, style := s.points[0], f.style(s)
		box, err := plotter.NewBoxPlot(rowHeight/2, float64(row), plotter.Values(pt.time.Values))
		if err != nil {
			return nil, 0, err
		}
		box.Horizontal, box.GlyphStyle.Radius = true, 0
		box.BoxStyle.Color, box.MedianStyle.Color, box.WhiskerStyle.Color = style.Color, style.Color, style.Color
		p.Add(box)
		for _, marks := range []struct {
			key    string
			values []float64
			glyph  draw.GlyphStyle
		}{
			{"sample", pt.time.Values, draw.GlyphStyle{Color: style.Color, Radius: 1.5, Shape: draw.CircleGlyph{}}},
			{"p50", median(pt.p50), draw.GlyphStyle{Color: color.Black, Radius: 3, Shape: draw.TriangleGlyph{}}},
			{"p99", median(pt.p99), draw.GlyphStyle{Color: color.Black, Radius: 3, Shape: draw.CrossGlyph{}}},
		} {
			if len(marks.values) == 0 {
				continue
			}
			dots := &plotter.Scatter{GlyphStyle: marks.glyph}
			for _, value := range marks.values {
				dots.XYs = append(dots.XYs, plotter.XY{X: value, Y: float64(row)})
			}
			p.Add(dots)
			if !keyed[marks.key] {
				keyed[marks.key] = true
				p.Legend.Add(marks.key, dots)
			}
		}
	}
	p.NominalY(labels...)
	p.Y.Min, p.Y.Max = -0.6, float64(len(labels))-0.4
	p.X.Label.Text = "time per operation"
	timeAxis(&p.X)
	leaveRoomForLegend(&p.X)
	return p, 70 + rowHeight*vg.Length(max(2, len(labels))), nil
}

func median(e benchstat.Estimate) []float64 {
	if !drawable(e) {
		return nil
	}
	return []float64{e.Center}
}

// timeAxis makes a logarithmic axis of durations around the data added so far.
func timeAxis(axis *plot.Axis) {
	axis.Scale = plot.LogScale{}
	axis.Min, axis.Max = axis.Min/1.15, axis.Max*1.15
	axis.Tick.Marker = plot.TickerFunc(func(lo, hi float64) []plot.Tick {
		var marker plot.Ticker = plot.LogTicks{}
		if hi/lo < 5 {
			marker = plot.DefaultTicks{} // there may be no power of ten in sight
		}
		// The tickers round to a few decimals, so they work in picoseconds.
		ticks := marker.Ticks(lo*1e12, hi*1e12)
		for i, tick := range ticks {
			leading := strconv.FormatFloat(tick.Value, 'e', 0, 64)[0]
			ticks[i].Value /= 1e12
			if tick.Label != "" || (hi/lo >= 5 && hi/lo < 200 && (leading == '2' || leading == '5')) {
				ticks[i].Label = trailingZeros.ReplaceAllString(benchstat.Quantity(ticks[i].Value, benchstat.TimeUnit), "$1$2")
			}
		}
		// A tick beyond the ends is not drawn, but would take room from the plot.
		return slices.DeleteFunc(ticks, func(tick plot.Tick) bool { return tick.Value < lo || tick.Value > hi })
	})
}

var trailingZeros = regexp.MustCompile(`(?:(\.\d*[1-9])|\.)0*(\D+)$`)

// leaveRoomForLegend stretches a logarithmic axis, as the legend is drawn over the data.
func leaveRoomForLegend(axis *plot.Axis) { axis.Max *= math.Pow(axis.Max/axis.Min, 0.33) }
