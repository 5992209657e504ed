package pool_test

import (
	"errors"
	"runtime"
	"testing"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

// The processor learns of the fault at once, while Fail has many streams to seal before this one.
func TestAFaultThatDropsACallFailsTheMarkAfterIt(t *testing.T) {
	for range 50 {
		d := sure(tidemark.Open("cpu"))
		for range 100 {
			sure(d.NewStream(pool.WithDepth(8)))
		}
		s := sure(d.NewStream())
		var running atomic.Bool
		okay(s.Call(func() {
			for running.Store(true); d.Err() == nil; {
				runtime.Gosched()
			}
		}))
		okay(s.Call(func() { t.Error("a call began after the fault") }))
		after := sure(s.Mark())
		settled := after.Done()
		for !running.Load() {
			runtime.Gosched()
		}
		d.Fail(nil)
		<-settled
		okay(d.Close())
		if done, err := after.Query(); done || !errors.Is(err, pool.ErrDeviceLost) {
			t.Fatalf("Query() = %v, %v", done, err)
		}
	}
}
