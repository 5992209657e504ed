package benchstat_test

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tidemark/tidemark/benchstat"
)

const (
	header = "goos: linux\npkg: example.com/p\ncpu: Some CPU\n"
	first  = "BenchmarkWait/5µs-8 \t 1000\t 12.5 ns/op\t 0 p50-ns\n"
	second = "BenchmarkWait/5µs-8 \t 1000\t 13.5 ns/op\t 2 p50-ns\n"
	clean  = header + first + second + "PASS\n"
)

func utf16(t *testing.T, order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// asJSON splits each line over several events, as go test -json does to a result.
func asJSON(text string) string {
	var events strings.Builder
	for line := range strings.Lines(text) {
		for _, part := range strings.SplitAfter(line, "\t") {
			event, _ := json.Marshal(map[string]string{"Action": "output", "Output": part})
			events.WriteString(string(event) + "\n" + `{"Action":"run"}` + "\n")
		}
	}
	return events.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := read(t, "f", clean)
	if b := want.Benchmarks[0]; len(want.Benchmarks) != 1 || b.Name != "Wait/5µs-8" ||
		!slices.Equal(b.Units, []string{"sec/op", "p50-sec"}) || len(b.Samples["p50-sec"]) != 2 {
		t.Fatalf("the clean file reads as %+v", b)
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	between := func(chatter string) string { return header + first + chatter + second }
	for name, text := range map[string]string{
		"CRLF":                crlf,
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":     "\ufeff" + clean,
		"files joined":        "\ufeff" + header + first + "\ufeff" + second,
		"PowerShell":          utf16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"big-endian":          utf16(t, unicode.BigEndian, unicode.UseBOM, clean),
		"no last newline":     header + first + strings.TrimSpace(second),
		"indented and padded": "  " + strings.ReplaceAll(clean, "\n", " \n  "),
		"spaces for tabs":     strings.ReplaceAll(clean, "\t", " "),
		"no-break spaces":     strings.ReplaceAll(clean, "\t", "\u00a0"),
		"go test -json":       asJSON(clean),
		"go test -v":          between("=== RUN   TestX\n--- PASS: TestX (0.00s)\nBenchmarkWait\nBenchmarkWait/5µs\n"),
		"log lines":           between("--- BENCH: BenchmarkWait-8\n    w_test.go:9: took 3 12 ns/op\nwarning: cold\nUnit tests done\n"),
		"prose":               between("Benchmarking again\nBenchmark results follow\nBenchmarks: 2\nBenchmark 2 of 3\n"),
		"a very long line":    between(strings.Repeat("x", 1<<17) + "\n"),
		"a skipped benchmark": between("BenchmarkGPU-8 \t--- SKIP: BenchmarkGPU-8\n"),
		"a printing benchmark": header + first +
			"BenchmarkWait/5µs-8 \thello\nBenchmarkWait says hello\n3 4 five\n 1000\t 13.5 ns/op\t 2 p50-ns\n",
		"a print with no newline": header + first + "BenchmarkWait/5µs-8 \tstep 1...step 2...    1000\t 13.5 ns/op\t 2 p50-ns\n",
		"a last print with none":  header + first + "BenchmarkWait/5µs-8 \thello\nbye    1000\t 13.5 ns/op\t 2 p50-ns\n",
		"a printed number":        header + first + "BenchmarkWait/5µs-8 \t42\n 1000\t 13.5 ns/op\t 2 p50-ns\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := read(t, "f", text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %+v\nwant %+v, %+v", got, got.Benchmarks[0], want, want.Benchmarks[0])
			}
		})
	}
}

func TestDamagedResultNamesItsLine(t *testing.T) {
	for _, line := range []string{
		"BenchmarkA-8 1000 fast ns/op", "BenchmarkA-8 many 12 ns/op", "BenchmarkA-8 1000 12,5 ns/op",
		"BenchmarkA-8 1000 12", "BenchmarkA-8 1000", "BenchmarkA-8 1000 12 ns/op 8", "BenchmarkA-8 1000 12 ns/o",
		"BenchmarkA-8 1000 NaN ns/op", "BenchmarkA-8 1000 -3 ns/op", "BenchmarkA-8 1000 1e999 ns/op",
		"BenchmarkA-8 1000 x B/op", "12:00:01 BenchmarkA-8 1000 12 ns/op", " 1000\t 12 ns/op",
		"BenchmarkA-8 \t 10BenchmarkB-8 \t 1000\t 12 ns/op", `{"Time":"2027-01-01T00:00:00Z","Action":"output","Output":"    10`,
	} {
		for _, rest := range []string{"", "\n" + second} {
			_, err := benchstat.Read(strings.NewReader(header+first+line+rest), "f.txt")
			if err == nil || !strings.HasPrefix(err.Error(), "f.txt:5: ") {
				t.Errorf("%q: got %v, want an error at f.txt:5", line+rest, err)
			}
		}
	}
}

func TestNoResultsSaysWhy(t *testing.T) {
	for text, why := range map[string]string{
		"":                              "empty",
		"\ufeff\r\n":                    "empty",
		"PASS\nok  \tp\t0.1s\n":         "-bench",
		"# p\nFAIL\tp [build failed]\n": "the build failed",
		"panic: boom\n":                 "panicked",
		"--- FAIL: BenchmarkA\nFAIL\n":  "the run failed",
		"?   \tp\t[no test files]\n":    "no test files",
		"   │ old.txt │\n   │ sec/op │\n":      "a table made from results",
		"Dear reviewer\n":                      "no line has the form",
		"--- SKIP: BenchmarkA\nPASS\n":         "skipped",
		utf16(t, true, unicode.IgnoreBOM, "B"): "UTF-16 without a byte-order mark",
	} {
		_, err := benchstat.Read(strings.NewReader(text), "f.txt")
		if !errors.Is(err, benchstat.ErrNoResults) {
			t.Fatalf("%q: got %v", text, err)
		}
		wantIn(t, err.Error(), "f.txt", why)
	}
}

func TestInputPastTheLimitIsRefused(t *testing.T) {
	_, err := benchstat.Read(strings.NewReader(strings.Repeat("x", benchstat.MaxInput+1)), "f")
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestFailedRunIsNoted(t *testing.T) {
	results := read(t, "f.txt", header+first+"BenchmarkB-8 \t--- FAIL: BenchmarkB-8\nFAIL\n")
	wantIn(t, strings.Join(results.Notes, ""), "f.txt:5: the run failed")
}

func TestSamplesOfDifferentDevicesOrPackagesStayApart(t *testing.T) {
	for _, key := range []string{"device", "pkg"} {
		results := read(t, "f", key+": a\n"+first+key+": b\n"+second+key+": a\n"+first)
		if len(results.Benchmarks) != 2 || len(results.Benchmarks[0].Samples["sec/op"]) != 2 {
			t.Errorf("%s: got %+v", key, results.Benchmarks)
		}
	}
}

func FuzzReports(f *testing.F) {
	f.Add(clean, asJSON(clean))
	f.Add("Unit x assume=exact better=higher\nBenchmarkA 1 0 x\n", "Benchmark 1 -1 x NaN y\nBenchmarkA 1 1e308 x\n")
	f.Add("BenchmarkA/variant=peer 1 0 ns/op\nBenchmarkA/variant=default 1 1 ns/op\n", "BenchmarkA 1 NaN x\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		a, errA := benchstat.Read(strings.NewReader(before), "a")
		b, errB := benchstat.Read(strings.NewReader(after), "b")
		if errA != nil || errB != nil {
			return
		}
		for _, report := range []*benchstat.Report{benchstat.Variants(a), benchstat.Compare(a, b).Report(new(tenPercent))} {
			if err := errors.Join(report.WriteText(io.Discard), report.WriteMarkdown(io.Discard)); err != nil {
				t.Fatal(err)
			}
			records(t, report)
		}
	})
}
