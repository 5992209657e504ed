// Package benchstat turns results in Go's benchmark format into reports.
//
// [Read] parses results. [Variants] sets the variants of each workload in one
// run against their peer, and [Compare] sets two runs against each other. Both
// give a [Report], which writes itself as text, Markdown or CSV; package
// htmlreport adds plots. Medians, their intervals and p-values are x/perf's.
package benchstat

import (
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// TimeUnit is ns/op as x/perf tidies it. All times are held in seconds.
const TimeUnit = "sec/op"

// Results holds the samples of one run, or of one file.
type Results struct {
	Name       string       // the file, or whatever else the reader should know the run by
	Benchmarks []*Benchmark // in order of first appearance
	Setup      []Fact       // what the run was measured on
	Notes      []string     // signs that the run is incomplete

	units benchfmt.UnitMetadataMap
}

// A Fact is one configuration line, such as "cpu: AMD EPYC 7763".
type Fact struct{ Key, Value string }

// A Benchmark holds every sample of one benchmark.
type Benchmark struct {
	Package string               // empty if the input does not say
	Group   string               // the package, with the hardware if the run mixes several kinds
	Name    string               // without "Benchmark"
	Units   []string             // tidied, in order of first appearance
	Samples map[string][]float64 // by unit, in the order measured
}

func (b *Benchmark) add(unit string, value float64) {
	if b.Samples[unit] == nil {
		b.Units = append(b.Units, unit)
	}
	b.Samples[unit] = append(b.Samples[unit], value)
}

// Param returns the value of the "/key=value" part of a benchmark's name, and
// the name without that part. The value is empty if there is no such part.
func Param(name, key string) (value, rest string) {
	base, parts := benchfmt.Name(name).Parts()
	rest = string(base)
	for _, part := range parts {
		if v, ok := strings.CutPrefix(string(part), "/"+key+"="); ok {
			value = v
		} else {
			rest += string(part)
		}
	}
	return value, rest
}

// Procs returns the GOMAXPROCS that go test appended to a benchmark's name, if
// any, and the name without it.
func Procs(name string) (procs, rest string) {
	_, parts := benchfmt.Name(name).Parts()
	if len(parts) == 0 || parts[len(parts)-1][0] != '-' {
		return "", name
	}
	suffix := string(parts[len(parts)-1])
	return suffix[1:], strings.TrimSuffix(name, suffix)
}

// CommonProcs returns the GOMAXPROCS that ends every name, or "" if they differ.
func (r *Results) CommonProcs() string {
	var seen []string
	for _, b := range r.Benchmarks {
		procs, _ := Procs(b.Name)
		seen = appendNew(seen, procs)
	}
	if len(seen) != 1 {
		return ""
	}
	return seen[0]
}

// ShortName returns b's name without a GOMAXPROCS that the whole run shares.
func ShortName(b *Benchmark, commonProcs string) string {
	if commonProcs == "" {
		return b.Name
	}
	return strings.TrimSuffix(b.Name, "-"+commonProcs)
}

func (r *Results) groups() []string {
	var groups []string
	for _, b := range r.Benchmarks {
		groups = appendNew(groups, b.Group)
	}
	return groups
}

func (r *Results) fact(key string) string {
	var values []string
	for _, f := range r.Setup {
		if f.Key == key {
			values = append(values, f.Value)
		}
	}
	return strings.Join(values, ", ")
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
