package queuetest_test

import (
	"context"
	"fmt"
	"regexp"

	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
	"github.com/tidemark/tidemark/queue/queuetest"
)

func ExampleTarget() {
	target := queuetest.Target{Open: func(config pool.Config) (*pool.Device, error) {
		adapter, err := queue.Open("cpu", queue.Config{}) // your adapter
		if err != nil {
			return nil, err
		}
		return pool.NewDevice(adapter, config)
	}}
	options := queuetest.Options{Run: regexp.MustCompile("abandoned-waits")}
	for result := range queuetest.Check(context.Background(), target, options) {
		fmt.Println(result.Name, result.Outcome)
	}
	// Output: cost/abandoned-waits-leave-nothing passed
}
