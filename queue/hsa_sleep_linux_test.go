package queue_test

import (
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/internal/usage"
	"github.com/tidemark/tidemark/pool"
)

func (t hsaTest) processTime() time.Duration {
	used, err := usage.CPU()
	t.check(err)
	return used
}

// waitBehindKernel waits for the last of count timed records, and fails if that spins.
func (t hsaTest) waitBehindKernel(s *pool.Stream, count int) {
	const length = 300 * time.Millisecond
	kernel := t.heldKernel()
	t.Submit(s.Native(), t.Dispatch(&kernel.work))
	var last pool.Event
	for range count {
		var err error
		last, err = s.Device().NewEvent(pool.Timing)
		t.check(err, last.Record(s))
	}
	before, used := t.processTime(), make(chan time.Duration, 1)
	time.AfterFunc(length, func() {
		used <- t.processTime() - before
		kernel.letGo()
	})
	t.check(last.Wait(t.ctx))
	if used := <-used; used > length/4 {
		t.Errorf("a wait of %v used %v of CPU time, the stand-in's included", length, used)
	}
}

func TestHSAWaitsSleepPastTheInterruptLimit(t *testing.T) {
	test := newHSATest(t, "signal")
	test.waitBehindKernel(test.stream(test.open(), pool.WithDepth(1<<14)), 10_000)

	signal, err := test.Runtime.NewSignal(1, true)
	if test.check(err); !signal.Interrupts() {
		t.Error("markers left no interrupt for the rest of the process")
	}
	test.check(test.Runtime.DestroySignal(signal))
}

func TestHSAWaitsSleepWhenOthersHoldEveryInterrupt(t *testing.T) {
	test := newHSATest(t, "")
	// On an intercept queue, a thread of ROCr's own would spin.
	if !test.inOwnProcess("TIDEMARK_AMD_INTERRUPTS=64", "TIDEMARK_AMD_DOORBELL=") {
		return
	}
	test.nativeQueue() // ROCr needs an interrupt for its first queue
	for signal := (*hsa.Signal)(nil); signal == nil || signal.Interrupts(); {
		var err error
		signal, err = test.Runtime.NewSignal(1, true)
		test.check(err)
	}
	test.waitBehindKernel(test.stream(test.open()), 1)
}

func TestHSASleeperWakesForAnEarlierMark(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		s, first, second := t.stream(t.open()), t.heldKernel(), t.heldKernel()
		early, earlyErr := s.Carry(t.carrying(t.Dispatch(&first.work)), pool.Blocking)
		late, lateErr := s.Carry(t.carrying(t.Dispatch(&second.work)), pool.Blocking)
		t.check(earlyErr, lateErr)
		lateDone := late.Done()
		t.wantPending("the later mark", late)
		time.AfterFunc(5*time.Millisecond, first.letGo)
		t.check(early.Wait(t.ctx))
		second.letGo()
		<-lateDone
	})
}
