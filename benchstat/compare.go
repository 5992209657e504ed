package benchstat

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// A Comparison sets each benchmark of a new run against the same one of an old run.
type Comparison struct {
	Old, New *Results
	Changes  []Change // by benchmark, then unit

	tests int // changes in which chance alone could show a regression
}

// A Change is one benchmark in one unit. Old or New is zero if that side lacks it.
type Change struct {
	Group, Name, Unit string
	Old, New          Estimate
	Test              benchmath.Comparison // set if both sides have it

	better int // +1 if higher is better, -1 if lower is, 0 if unknown
}

// A Pair is one benchmark on the two sides. The side that lacks it is nil.
type Pair struct {
	Group, Name string
	Old, New    *Benchmark
}

// Compare tests each benchmark and unit that before and after share.
func Compare(before, after *Results) *Comparison {
	c := &Comparison{Old: before, New: after}
	for _, pair := range c.Pairs() {
		for _, unit := range pair.units() {
			change := Change{
				Group: pair.Group, Name: pair.Name, Unit: unit, better: c.better(unit),
				Old: before.Estimate(pair.Old, unit), New: after.Estimate(pair.New, unit),
			}
			if change.paired() {
				change.Test = after.units.GetAssumption(unit).Compare(change.Old.sample(), change.New.sample())
			}
			if change.judged() && !change.constant() {
				c.tests++
			}
			c.Changes = append(c.Changes, change)
		}
	}
	return c
}

// Pairs matches benchmarks by group and name. Where each side has only one group,
// or only one GOMAXPROCS, those need not be the same.
func (c *Comparison) Pairs() []Pair {
	oldProcs, newProcs := c.Old.CommonProcs(), c.New.CommonProcs()
	if oldProcs != newProcs && c.shareAName() {
		oldProcs, newProcs = "", "" // one side ran with a list of -cpu values
	}
	oneGroup := len(c.Old.groups()) == 1 && len(c.New.groups()) == 1
	var pairs []Pair
	index := map[Pair]int{}
	pairOf := func(b *Benchmark, procs string) *Pair {
		key := Pair{Group: b.Group, Name: ShortName(b, procs)}
		if oneGroup {
			key.Group = c.New.Benchmarks[0].Group
		}
		if _, ok := index[key]; !ok {
			index[key], pairs = len(pairs), append(pairs, key)
		}
		return &pairs[index[key]]
	}
	for _, b := range c.Old.Benchmarks {
		pairOf(b, oldProcs).Old = b
	}
	for _, b := range c.New.Benchmarks {
		pairOf(b, newProcs).New = b
	}
	return pairs
}

func (c *Comparison) shareAName() bool {
	names := map[string]bool{}
	for _, b := range c.Old.Benchmarks {
		names[b.Name] = true
	}
	return slices.ContainsFunc(c.New.Benchmarks, func(b *Benchmark) bool { return names[b.Name] })
}

func (p Pair) units() []string {
	var units []string
	for _, b := range []*Benchmark{p.Old, p.New} {
		if b == nil {
			continue
		}
		for _, unit := range b.Units {
			units = appendNew(units, unit)
		}
	}
	return units
}

func (c *Comparison) better(unit string) int {
	for _, side := range []*Results{c.New, c.Old} {
		if better := side.units.GetBetter(unit); better != 0 {
			return better
		}
	}
	if IsTime(unit) {
		return -1
	}
	return 0
}

func (ch Change) paired() bool { return ch.Old.measured() && ch.New.measured() }

func (ch Change) judged() bool { return ch.paired() && ch.better != 0 }

// constant reports whether every sample of both sides is the same, as 0 allocs/op is.
func (ch Change) constant() bool {
	first := ch.Old.Values[0]
	return first == slices.Max(ch.Old.Values) && first == ch.New.Values[0] && first == slices.Max(ch.New.Values)
}

// worsening returns the share of the old median by which the new one is worse.
// It is negative for an improvement, and infinite for a change from zero.
func (ch Change) worsening() float64 {
	if !ch.judged() || ch.New.Center == ch.Old.Center {
		return 0
	}
	return float64(-ch.better) * (ch.New.Center - ch.Old.Center) / math.Abs(ch.Old.Center)
}

// warnings lists the reasons why the two sides may not be comparable.
func (c *Comparison) warnings() []string {
	warnings := slices.Concat(c.Old.Notes, c.New.Notes)
	differs := func(key, before, after string) {
		if before != after {
			warnings = append(warnings, fmt.Sprintf("The hardware differs, so changes may not come from the code: %s is %s in %s and %s in %s.",
				key, orUnstated(before), c.Old.Name, orUnstated(after), c.New.Name))
		}
	}
	for _, key := range hardwareKeys {
		differs(key, c.Old.fact(key), c.New.fact(key))
	}
	if !c.shareAName() {
		differs("GOMAXPROCS", c.Old.CommonProcs(), c.New.CommonProcs())
	}
	if before, after := c.Old.groups(), c.New.groups(); len(before) == 1 && len(after) == 1 && before[0] != after[0] {
		warnings = append(warnings, fmt.Sprintf("The package differs: %s in %s and %s in %s.",
			orUnstated(before[0]), c.Old.Name, orUnstated(after[0]), c.New.Name))
	}
	var onlyOld, onlyNew []string
	for _, pair := range c.Pairs() {
		if pair.New == nil {
			onlyOld = append(onlyOld, pair.Name)
		} else if pair.Old == nil {
			onlyNew = append(onlyNew, pair.Name)
		}
	}
	oneSided := func(side *Results, names []string) {
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("Only in %s, so not compared: %s.", side.Name, listSome(names)))
		}
	}
	oneSided(c.Old, onlyOld)
	oneSided(c.New, onlyNew)
	return warnings
}

func orUnstated(value string) string {
	if value == "" {
		return "not stated"
	}
	return value
}
