package pool_test

// These races need a processor that really runs.

import (
	"errors"
	"runtime"
	"testing"
	"time"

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

func TestACallDoesNotTakeTheNumberOfALazyMark(t *testing.T) {
	d := sure(tidemark.Open("cpu"))
	defer d.Close()
	s := sure(d.NewStream())
	lazy := s.LazyMark() // a new stream has no marker for it to share
	okay(s.Call(func() {}))
	if call := sure(s.Mark()); lazy.Seq() >= call.Seq() {
		t.Errorf("lazy mark %d stands behind the call, which is marker %d", lazy.Seq(), call.Seq())
	}
}

func TestCloseOfAStreamWakesASubmitterAtItsFullRing(t *testing.T) {
	d := sure(tidemark.Open("cpu"))
	defer d.Close()
	s := sure(d.NewStream(pool.WithDepth(8)))
	defer sure(s.Hold()).Open()
	refused := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			err = s.Call(func() {})
		}
		refused <- err
	}()
	for d.Stats().Markers < 8 {
		runtime.Gosched()
	}
	time.Sleep(20 * time.Millisecond) // for it to fall asleep
	go s.Close()
	select {
	case err := <-refused:
		if !errors.Is(err, pool.ErrClosed) {
			t.Errorf("Call() = %v", err)
		}
	case <-time.After(10 * time.Second):
		t.Error("the submitter sleeps on")
	}
}
