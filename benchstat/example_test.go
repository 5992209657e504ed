package benchstat_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/tidemark/tidemark/benchstat"
)

// sixOf reads six samples of each line.
func sixOf(lines string) *benchstat.Results {
	results, err := benchstat.Read(strings.NewReader(strings.Repeat(lines, 6)), "example")
	if err != nil {
		log.Fatal(err)
	}
	return results
}

func ExampleResults() {
	query := sixOf("BenchmarkQuery 1 2 sec/op\n").Benchmarks[0]
	fmt.Println(query.Name, query.Samples[benchstat.TimeUnit])
	// Output: Query [2 2 2 2 2 2]
}

func ExampleComparison() {
	comparison := benchstat.Compare(sixOf("BenchmarkQuery 1 100 ns/op\n"), sixOf("BenchmarkQuery 1 130 ns/op\n"))
	fmt.Println(comparison.Finding(comparison.Changes[0], benchstat.Limit(0.1)))
	fmt.Println(errors.Is(comparison.Check(0.1), benchstat.ErrRegression), comparison.Check(0.5))
	// Output:
	// regression
	// true <nil>
}

func ExampleReport() {
	run := sixOf("BenchmarkQuery/variant=default 1 2 sec/op\nBenchmarkQuery/variant=peer 1 8 sec/op\n")
	if err := benchstat.Variants(run).WriteCSV(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// package,workload,variant,unit,median,low,high,samples,speed,speed_low,speed_high
	// ,Query,default,sec/op,2,2,2,6,4,4,4
	// ,Query,peer,sec/op,8,8,8,6,,,
}
