package benchstat

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Limit is how much worse a benchmark may get, as a share: 0.1 is 10%.
type Limit float64

// UnmarshalText reads a percentage such as "10%". It refuses a bare number,
// which could be meant either way.
func (l *Limit) UnmarshalText(text []byte) error {
	number, isPercent := strings.CutSuffix(string(text), "%")
	percent, err := strconv.ParseFloat(number, 64)
	if !isPercent || err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
		return fmt.Errorf("want a percentage of 0 or more, such as 10%%, not %q", text)
	}
	*l = Limit(percent / 100)
	return nil
}

func (l Limit) String() string { return strconv.FormatFloat(100*float64(l), 'g', 6, 64) + "%" }

// The ways in which a comparison does not pass.
var (
	ErrRegression = errors.New("regression")
	ErrUndecided  = errors.New("no verdict")
)

// A Finding is what a limit makes of one change.
type Finding string

// The findings.
const (
	Within      Finding = ""            // not worse by the limit, or not significantly
	Unconfirmed Finding = "unconfirmed" // worse by the limit, but chance gives that among so many rows
	Undecided   Finding = "undecided"   // worse by the limit, with too few samples to ever be significant
	Regression  Finding = "regression"  // worse by the limit, and significant
)

// level is the p-value that a regression must reach. Shared out over the rows
// (Bonferroni), it holds the chance of any false alarm to alpha/2, however many
// rows there are: the test is two-sided and only one side fails.
func (c *Comparison) level() float64 { return alpha / float64(max(c.tests, 1)) }

// Finding judges one of the comparison's changes.
func (c *Comparison) Finding(ch Change, limit Limit) Finding {
	switch {
	case !ch.exceeds(limit):
		return Within
	case ch.Test.P <= c.level():
		return Regression
	case smallestP(ch.Test.N1, ch.Test.N2) > c.level():
		return Undecided
	case ch.Test.P <= alpha:
		return Unconfirmed
	}
	return Within
}

func (ch Change) exceeds(limit Limit) bool {
	const rounding = 1e-9 // 100 to 110 is 10%, whatever the last bit says
	return ch.worsening() > 0 && ch.worsening() >= float64(limit)-rounding
}

// mayExceed reports whether the samples leave room for a worsening by limit. For
// time that is the interval of the ratio, not the medians alone: noise that slows
// half of the old samples can hide a real change from them.
func (ch Change) mayExceed(limit Limit) bool {
	if ch.Unit == TimeUnit {
		if r, ok := ratioOf(ch.New, ch.Old); ok && r.hi > 1+float64(limit) {
			return true
		}
	}
	return ch.exceeds(limit)
}

// Unsettled splits off the benchmarks that the samples have not cleared: those
// that are regressions, and those that may still be.
func (c *Comparison) Unsettled(limit Limit) (regressions, suspects []Pair) {
	regressed, suspected := map[[2]string]bool{}, map[[2]string]bool{}
	for _, ch := range c.Changes {
		key := [2]string{ch.Group, ch.Name}
		regressed[key] = regressed[key] || c.Finding(ch, limit) == Regression
		suspected[key] = suspected[key] || ch.mayExceed(limit)
	}
	for _, pair := range c.Pairs() {
		if key := [2]string{pair.Group, pair.Name}; regressed[key] {
			regressions = append(regressions, pair)
		} else if suspected[key] {
			suspects = append(suspects, pair)
		}
	}
	return regressions, suspects
}

// Check returns nil if nothing got significantly worse by limit or more. It
// wraps [ErrRegression] if something did, and [ErrUndecided] if the samples
// could not have shown it. A new run that failed part way does not pass either.
func (c *Comparison) Check(limit Limit) error {
	if found := c.describe(Regression, limit); found != "" {
		return fmt.Errorf("%w of %v or more: %s", ErrRegression, limit, found)
	}
	if len(c.New.Notes) > 0 {
		return fmt.Errorf("the new run is incomplete: %s", strings.TrimSuffix(c.New.Notes[0], "."))
	}
	if found := c.describe(Undecided, limit); found != "" {
		return fmt.Errorf("%w: too few samples to confirm or dismiss %s; take %d or more on each side",
			ErrUndecided, found, c.samplesNeeded())
	}
	if !slices.ContainsFunc(c.Changes, Change.judged) {
		return fmt.Errorf("%w: the two sides have no benchmark in common", ErrUndecided)
	}
	return nil
}

// describe names each benchmark with that finding, by the first of its units that has it.
func (c *Comparison) describe(finding Finding, limit Limit) string {
	var found []string
	var last Change
	for _, ch := range c.Changes {
		if c.Finding(ch, limit) == finding && (found == nil || ch.Name != last.Name || ch.Group != last.Group) {
			last = ch
			found = append(found, fmt.Sprintf("%s (%s %s)", ch.Name, ch.percent(), ch.Unit))
		}
	}
	return listSome(found)
}

func (c *Comparison) samplesNeeded() int {
	n := fewestForCIs
	for smallestP(n, n) > c.level() {
		n++
	}
	return n
}

func (ch Change) percent() string {
	if ch.Old.Center == 0 && ch.New.Center != 0 {
		return "from 0"
	}
	certain := ch.Test
	certain.P = 0
	return certain.FormatDelta(ch.Old.Center, ch.New.Center)
}
