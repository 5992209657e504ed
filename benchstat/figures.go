package benchstat

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/perf/benchunit"
)

// IsTime reports whether a tidied unit is a duration, as sec/op and p99-sec are.
func IsTime(unit string) bool {
	numerator, _, _ := strings.Cut(unit, "/")
	return numerator == "sec" || strings.HasSuffix(numerator, "-sec")
}

// Quantity formats a value with an SI or binary prefix, and a duration with its "s".
func Quantity(value float64, unit string) string {
	switch {
	case value == 0:
		return "0"
	case IsTime(unit):
		return benchunit.Scale(value, benchunit.Decimal) + "s"
	case math.Abs(value) < 1000:
		return strconv.FormatFloat(value, 'g', 4, 64)
	}
	return benchunit.Scale(value, benchunit.ClassOf(unit))
}

func (e Estimate) median(unit string) string {
	if !e.measured() {
		return ""
	}
	return Quantity(e.Center, unit)
}

func (e Estimate) withInterval(unit string) string {
	if !e.measured() {
		return ""
	}
	return fmt.Sprintf("%s ±%3s", e.median(unit), e.PctRangeString())
}

// fields returns the median, its bounds and the number of samples, for CSV.
func (e Estimate) fields() []string {
	if !e.measured() {
		return make([]string, 4)
	}
	return []string{exact(e.Center), exact(e.Lo), exact(e.Hi), strconv.Itoa(len(e.Values))}
}

func (r ratio) String() string {
	if math.IsInf(r.hi, 0) {
		return factor(r.center) + "x [?]"
	}
	return fmt.Sprintf("%sx [%s, %s]", factor(r.center), factor(r.lo), factor(r.hi))
}

// factor formats a ratio to about three digits.
func factor(f float64) string {
	decimals := 2
	switch size := math.Abs(f); {
	case size >= 99.95:
		decimals = 0
	case size >= 9.995:
		decimals = 1
	case size < 0.1:
		decimals = 3
	}
	return strconv.FormatFloat(f, 'f', decimals, 64)
}

// exact formats a number for another program. One that is not finite is left out.
func exact(f float64) string {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return ""
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

// listSome joins the first few names, and counts the rest.
func listSome(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
