package benchstat

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxInput is the most text that [Read] accepts, in bytes.
const MaxInput = 64 << 20

// hardwareKeys are the configuration lines that say what a run was measured on.
// Other keys are ignored, since any chatter of the form "word: text" is one.
var hardwareKeys = []string{"device", "driver", "cpu", "goos", "goarch"}

// ReadFile is [Read] on the file at path.
func ReadFile(path string) (*Results, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f, path)
}

// Read parses the output of go test -bench, with or without -v or -json, in
// UTF-8 or in UTF-16 with a byte-order mark. A damaged result is an error that
// gives name and line, and so is input with no result at all.
func Read(r io.Reader, name string) (*Results, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxInput+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > MaxInput {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxInput>>20)
	}
	lines := splitLines(string(text))
	kept, err := dropChatter(lines, name)
	if err != nil {
		return nil, err
	}
	results, err := parse(kept, name)
	if err != nil {
		return nil, err
	}
	if len(results.Benchmarks) == 0 {
		return nil, fmt.Errorf("%s: %w: %s", name, ErrNoResults, whyEmpty(lines))
	}
	if i := slices.IndexFunc(lines, failureLine.MatchString); i >= 0 {
		results.Notes = append(results.Notes,
			fmt.Sprintf("%s:%d: the run failed (%s), so results may be missing.", name, i+1, excerpt(lines[i])))
	}
	return results, nil
}

func parse(lines []string, name string) (*Results, error) {
	results := &Results{Name: name}
	varying := results.noteSetup(lines)
	known := map[[2]string]*Benchmark{}
	reader := benchfmt.NewReader(strings.NewReader(strings.Join(lines, "\n")), name)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return nil, record
		case *benchfmt.Result:
			pkg := record.GetConfig("pkg")
			group := pkg
			for _, key := range varying { // samples from different hardware never share a median
				group = strings.TrimSpace(fmt.Sprintf("%s (%s %s)", group, key, record.GetConfig(key)))
			}
			id := [2]string{group, record.Name.String()}
			if known[id] == nil {
				known[id] = &Benchmark{Package: pkg, Group: group, Name: id[1], Samples: map[string][]float64{}}
				results.Benchmarks = append(results.Benchmarks, known[id])
			}
			if err := addValues(known[id], record); err != nil {
				return nil, err
			}
		}
	}
	results.units = reader.Units()
	return results, reader.Err()
}

// noteSetup records the hardware that lines state, and returns the keys that
// have more than one value.
func (r *Results) noteSetup(lines []string) (varying []string) {
	for _, key := range hardwareKeys {
		first := len(r.Setup)
		for _, line := range lines {
			if value, ok := strings.CutPrefix(line, key+":"); ok {
				r.Setup = appendNew(r.Setup, Fact{key, strings.TrimSpace(value)})
			}
		}
		if len(r.Setup) > first+1 {
			varying = append(varying, key)
		}
	}
	return varying
}

func addValues(b *Benchmark, record *benchfmt.Result) error {
	for _, v := range record.Values {
		// benchfmt leaves a zero in its original unit.
		value, unit := benchunit.Tidy(v.Value, v.Unit)
		if !math.IsNaN(value) && !math.IsInf(value, 0) && (unit != TimeUnit || value >= 0) {
			b.add(unit, value)
		} else if unit == TimeUnit {
			file, line := record.Pos()
			return fmt.Errorf("%s:%d: the time is negative or not finite", file, line)
		}
		// Otherwise a custom metric divided by zero, and has no sample.
	}
	return nil
}
