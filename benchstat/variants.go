package benchstat

import (
	"fmt"
	"slices"
	"strings"
)

// Units of the latency percentiles that a benchmark reports as p50-ns and p99-ns.
const (
	P50Unit = "p50-sec"
	P99Unit = "p99-sec"
)

// A Workload is the benchmarks whose names differ only in "/variant=NAME".
type Workload struct {
	Group, Name string
	Variants    []Variant
}

// A Variant is one way to do a workload. "peer" is what the others are measured
// against, "peer-*" are other rivals, and "floor" and "floor-*" are lower bounds.
// The name is empty for a benchmark that has no variants.
type Variant struct {
	Name      string
	Benchmark *Benchmark
}

func (v Variant) is(role string) bool { return v.Name == role || strings.HasPrefix(v.Name, role+"-") }

// Workloads groups the benchmarks by workload, in order of first appearance.
func (r *Results) Workloads() []*Workload {
	var list []*Workload
	known := map[[2]string]*Workload{}
	procs := r.CommonProcs()
	for _, b := range r.Benchmarks {
		variant, name := Param(ShortName(b, procs), "variant")
		key := [2]string{b.Group, name}
		if known[key] == nil {
			known[key] = &Workload{Group: b.Group, Name: name}
			list = append(list, known[key])
		}
		known[key].Variants = append(known[key].Variants, Variant{variant, b})
	}
	return list
}

// find returns the benchmark of the named variant, or nil.
func (w *Workload) find(name string) *Benchmark {
	if i := slices.IndexFunc(w.Variants, func(v Variant) bool { return v.Name == name }); i >= 0 {
		return w.Variants[i].Benchmark
	}
	return nil
}

// Variants reports one run: for each workload, each variant's median time with
// its interval, its latency percentiles, and its speed relative to the peer.
func Variants(r *Results) *Report {
	report := &Report{
		Title:    "Benchmarks in " + r.Name,
		Setup:    r.Setup,
		Warnings: slices.Clone(r.Notes),
		Legend: "Medians, with 95% intervals. Speed is the peer's time over the variant's: above 1x is faster " +
			"than the peer, and an interval that holds 1 shows no difference.",
	}
	report.data.Columns = slices.Concat(columns(Label, "package", "workload", "variant", "unit"),
		columns(Figure, "median", "low", "high", "samples", "speed", "speed_low", "speed_high"))
	workloads, groups := r.Workloads(), r.groups()
	var scarce []string
	for _, group := range groups {
		table := Table{Columns: []Column{
			{"workload", Section}, {"variant", Label}, {"time/op", Figure},
			{"p50", Figure}, {"p99", Figure}, {"speed vs peer", Figure}, {"also", Remark},
		}}
		if len(groups) > 1 {
			table.Title = group
		}
		for _, w := range workloads {
			if w.Group != group {
				continue
			}
			for i, v := range w.Variants {
				row := r.variantRow(w, v)
				if i == 0 {
					row.Cells[0] = w.Name
				}
				table.Rows = append(table.Rows, row)
				report.data.Rows = append(report.data.Rows, r.variantData(w, v)...)
				if r.Estimate(v.Benchmark, TimeUnit).unbounded() {
					scarce = append(scarce, v.Benchmark.Name)
				}
			}
		}
		report.Tables = append(report.Tables, table.withoutEmptyColumns())
	}
	report.warnOfScarce(scarce)
	return report
}

func (r *Report) warnOfScarce(names []string) {
	if len(names) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("Too few samples for an interval, which takes %d (go test -count, or bench --rounds): %s.",
			fewestForCIs, listSome(names)))
	}
}

// speed returns how many times faster than the peer v is.
func (r *Results) speed(w *Workload, v Variant) (ratio, bool) {
	if v.Name == "peer" {
		return ratio{}, false
	}
	return ratioOf(r.Estimate(w.find("peer"), TimeUnit), r.Estimate(v.Benchmark, TimeUnit))
}

func (r *Results) variantRow(w *Workload, v Variant) Row {
	var row Row
	versus := ""
	if speed, ok := r.speed(w, v); ok {
		versus = speed.String()
		switch {
		case v.is("peer") || v.is("floor"):
		case speed.lo > 1:
			row.Tone = Better
		case speed.hi < 1:
			row.Tone = Worse
		}
	}
	row.Cells = []string{
		"", v.Name,
		r.Estimate(v.Benchmark, TimeUnit).withInterval(TimeUnit),
		r.Estimate(v.Benchmark, P50Unit).median(P50Unit),
		r.Estimate(v.Benchmark, P99Unit).median(P99Unit),
		versus,
		strings.Join(slices.Concat(r.otherRatios(w, v), r.otherUnits(v.Benchmark)), "; "),
	}
	return row
}

// otherRatios sets the default variant against the other rivals and the floors.
func (r *Results) otherRatios(w *Workload, v Variant) []string {
	own := r.Estimate(v.Benchmark, TimeUnit).Center
	if v.Name != "default" || own <= 0 {
		return nil
	}
	var remarks []string
	for _, other := range w.Variants {
		theirs := r.Estimate(other.Benchmark, TimeUnit).Center
		switch {
		case theirs <= 0 || other.Name == "peer":
		case other.is("peer"):
			remarks = append(remarks, fmt.Sprintf("%sx the speed of %s", factor(theirs/own), other.Name))
		case other.is("floor"):
			remarks = append(remarks, fmt.Sprintf("%sx the time of %s", factor(own/theirs), other.Name))
		}
	}
	peer, floor := r.Estimate(w.find("peer"), TimeUnit), r.Estimate(w.find("floor"), TimeUnit)
	// A cost above the floor that is within the noise would divide by nearly nothing.
	if peer.measured() && floor.measured() && min(r.Estimate(v.Benchmark, TimeUnit).Lo, peer.Lo) > floor.Hi {
		remarks = append(remarks, fmt.Sprintf("%sx vs peer in cost above floor", factor((peer.Center-floor.Center)/(own-floor.Center))))
	}
	return remarks
}

// otherUnits lists the medians that have no column, except for no allocation.
func (r *Results) otherUnits(b *Benchmark) []string {
	var remarks []string
	for _, unit := range b.Units {
		e := r.Estimate(b, unit)
		switch {
		case unit == TimeUnit || unit == P50Unit || unit == P99Unit:
		case e.Center == 0 && (unit == "B/op" || unit == "allocs/op"):
		default:
			remarks = append(remarks, e.median(unit)+" "+strings.Replace(unit, "-sec", "", 1))
		}
	}
	return remarks
}

func (r *Results) variantData(w *Workload, v Variant) []Row {
	var rows []Row
	for _, unit := range v.Benchmark.Units {
		versus := make([]string, 3)
		if speed, ok := r.speed(w, v); ok && unit == TimeUnit {
			versus = []string{exact(speed.center), exact(speed.lo), exact(speed.hi)}
		}
		labels := []string{w.Group, w.Name, v.Name, unit}
		rows = append(rows, Row{Cells: slices.Concat(labels, r.Estimate(v.Benchmark, unit).fields(), versus)})
	}
	return rows
}
