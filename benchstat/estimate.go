package benchstat

import (
	"math"
	"slices"
	"sort"

	"golang.org/x/perf/benchmath"
)

const (
	confidence   = 0.95
	alpha        = 0.05
	normalBound  = 1.959964 // a standard normal stays within this with that confidence
	fewestForCIs = 6        // samples that bound a median with that confidence
)

// An Estimate is the median of a benchmark's samples in one unit, with its 95%
// interval. The zero value stands for a benchmark that was not measured.
type Estimate struct {
	benchmath.Summary
	Values []float64 // ascending
}

// Estimate summarizes b's samples in unit.
func (r *Results) Estimate(b *Benchmark, unit string) Estimate {
	if b == nil || len(b.Samples[unit]) == 0 {
		return Estimate{}
	}
	sample := benchmath.NewSample(slices.Clone(b.Samples[unit]), &benchmath.DefaultThresholds)
	return Estimate{r.units.GetAssumption(unit).Summary(sample, confidence), sample.Values}
}

func (e Estimate) measured() bool { return len(e.Values) > 0 }

func (e Estimate) unbounded() bool { return math.IsInf(e.Lo, 0) || math.IsInf(e.Hi, 0) }

func (e Estimate) sample() *benchmath.Sample {
	return &benchmath.Sample{Values: e.Values, Thresholds: &benchmath.DefaultThresholds}
}

// A ratio is a quotient of medians. Bounds that the samples cannot give are 0 and +Inf.
type ratio struct{ center, lo, hi float64 }

// ratioOf returns top/bottom with Moses' 95% interval: the factors by which
// bottom could be scaled without the U test telling it from top.
func ratioOf(top, bottom Estimate) (r ratio, ok bool) {
	if !top.measured() || !bottom.measured() || top.Values[0] <= 0 || bottom.Values[0] <= 0 {
		return ratio{}, false
	}
	r = ratio{center: top.Center / bottom.Center, hi: math.Inf(1)}
	n, m := float64(len(top.Values)), float64(len(bottom.Values))
	critical := math.Floor(n*m/2 - normalBound*math.Sqrt(n*m*(n+m+1)/12) - 0.5)
	if critical >= 0 {
		r.lo = min(r.center, nthQuotient(top.Values, bottom.Values, int(critical)+1))
		r.hi = max(r.center, nthQuotient(top.Values, bottom.Values, int(n*m-critical)))
	}
	return r, true
}

// nthQuotient returns the nth smallest of all top[i]/bottom[j], by bisection so
// that the pairs are never listed. Both slices are positive and ascending.
func nthQuotient(top, bottom []float64, nth int) float64 {
	lo, hi := top[0]/bottom[len(bottom)-1], top[len(top)-1]/bottom[0]
	for range 60 {
		middle, atMost := math.Sqrt(lo*hi), 0
		for _, b := range bottom {
			atMost += sort.Search(len(top), func(i int) bool { return top[i]/b > middle })
		}
		if atMost >= nth {
			hi = middle
		} else {
			lo = middle
		}
	}
	return hi
}

// smallestP returns the p-value of n and m samples that do not overlap at all.
func smallestP(n, m int) float64 {
	p := 2.0
	for i := 1; i <= n; i++ {
		p *= float64(i) / float64(m+i)
	}
	return p
}
