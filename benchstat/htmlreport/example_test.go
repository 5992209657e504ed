package htmlreport_test

import (
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/benchstat/htmlreport"
)

func ExampleFigure() {
	run, err := benchstat.Read(strings.NewReader(`
BenchmarkQuery/goroutines=1/variant=default 1 8 ns/op
BenchmarkQuery/goroutines=4/variant=default 1 2 ns/op
`), "example")
	if err != nil {
		log.Fatal(err)
	}
	figure := htmlreport.RunFigures(run)[0]
	fmt.Println(figure.Name(), figure.Write(io.Discard, "svg"))
	// Output: scaling/Query <nil>
}
