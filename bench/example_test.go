package bench_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"regexp"
	"time"

	"github.com/tidemark/tidemark/bench"
)

func ExampleConfig() {
	var raw bytes.Buffer
	err := bench.Run(context.Background(), &raw, bench.Config{
		Device: "cpu", Run: regexp.MustCompile("^QueryDone/goroutines=1/variant=default"), Rounds: 3, Time: time.Millisecond,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bytes.Count(raw.Bytes(), []byte("BenchmarkQueryDone")), "samples")
	// Output: 3 samples
}
