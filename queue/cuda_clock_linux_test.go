package queue_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// A cudaClockTest is a device with a stream, and a finished timed event.
type cudaClockTest struct {
	cudaTest
	adapter          pool.Adapter
	s                *pool.Stream
	e                pool.Event
	earliest, latest time.Time // of e's stamp
}

func cudaEachClock(t *testing.T, test func(cudaTest)) {
	for _, driver := range cudaFakes() {
		t.Run(driver.name, func(t *testing.T) { test(newCUDATest(t, driver.rig(t), "native")) })
	}
}

// openClock calls opened between opening the adapter and the first record.
func (t cudaTest) openClock(hooks pool.Hooks, opened func()) cudaClockTest {
	adapter, err := queue.OpenDriver(t.rig.Driver, 0, queue.Config{Variant: t.variant, Context: uintptr(t.rig.Handle)})
	opened()
	t.check(err)
	d, err := pool.NewDevice(adapter, pool.Config{Hooks: hooks})
	t.check(err)
	t.Cleanup(func() { t.check(d.Close()) })
	c := cudaClockTest{cudaTest: t, adapter: adapter, e: t.event(d, pool.Timing), earliest: time.Now()}
	c.s, _ = t.stream(d)
	t.check(c.e.Record(c.s), c.e.Wait(t.ctx))
	c.latest = time.Now()
	return c
}

// read returns the event's time, with a renewal due.
func (t cudaClockTest) read() time.Time {
	t.Helper()
	queue.ExpireCUDAAnchor(t.adapter)
	_, end, err := t.e.Times()
	t.check(err)
	return end
}

// settle renews until the clock is right and idle. On a loaded machine one renewal may not do.
func (t cudaClockTest) settle() (at time.Time) {
	t.Helper()
	t.eventually("the clock is right", func() bool {
		queue.ExpireCUDAAnchor(t.adapter)
		_, at, _ = t.e.Times() // zero while no anchor serves
		anchored, pending := queue.ExpireCUDAAnchor(t.adapter)
		return anchored && !pending && at.After(t.earliest.Add(-time.Millisecond)) && at.Before(t.latest.Add(time.Millisecond))
	})
	return at
}

func (t cudaClockTest) stall() (open func()) {
	return t.rig.Shut(t, queue.CUDAClockStream(t.adapter), 0)
}

func TestCUDAStalledClockKeepsItsAnchorAndWaitsOnce(t *testing.T) {
	cudaEachClock(t, func(test cudaTest) {
		const reads = 50
		t := test.openClock(pool.Hooks{}, func() {})
		want := t.settle()
		open := t.stall()
		defer open()
		records := t.rig.Fake.Calls(cuda.EventRecord)
		t.read()
		queries := t.rig.Fake.Calls(cuda.EventQuery)
		for range reads {
			if got := t.read(); !got.Equal(want) {
				t.Fatalf("the time moved by %v", got.Sub(want))
			}
		}
		records, queries = t.rig.Fake.Calls(cuda.EventRecord)-records, t.rig.Fake.Calls(cuda.EventQuery)-queries
		if records != 1 || queries >= 2*reads { // the keeper may ask too
			t.Errorf("%d records and %d queries for %d readings", records, queries, reads)
		}
		queue.DriftCUDAAnchor(t.adapter, time.Hour)
		if _, at, err := t.e.Times(); err == nil {
			t.Errorf("an anchor that is an hour old gives %v", at)
		}
		open()
		t.settle()
	})
}

func TestCUDAStalledClockLosesNoTimes(t *testing.T) {
	cudaEachClock(t, func(test cudaTest) {
		const more = 100 // at a second each, they would outlast the test's context
		var reports atomic.Int64
		t := test.openClock(pool.Hooks{Timed: func(pool.Mark, time.Time, time.Time) { reports.Add(1) }}, func() {})
		defer t.stall()()
		for range more {
			queue.ExpireCUDAAnchor(t.adapter)
			t.check(t.e.Record(t.s), t.poll(t.s.LazyMark()), t.ctx.Err())
		}
		if t.check(t.s.Close()); reports.Load() != 1+more {
			t.Errorf("%d of %d timed markers were reported", reports.Load(), 1+more)
		}
	})
}

func TestCUDAClockThatIsStalledFromTheStart(t *testing.T) {
	cudaEachClock(t, func(test cudaTest) {
		t := test.openClock(pool.Hooks{}, test.rig.Fake.FailAll(cuda.EventQuery, cuda.ErrNotReady))
		stop := t.rig.Fake.FailAll(cuda.EventQuery, cuda.ErrNotReady)
		if _, at, err := t.e.Times(); err == nil {
			t.Errorf("with no anchor the time is %v", at)
		}
		stop()
		t.settle()
	})
}

func TestCUDASpareThatFinishedUnseenIsNoAnchor(t *testing.T) {
	cudaEachClock(t, func(test cudaTest) {
		t := test.openClock(pool.Hooks{}, test.rig.Fake.FailAll(cuda.EventQuery, cuda.ErrNotReady))
		defer t.rig.Fake.FailAll(cuda.EventRecord, cuda.ErrOutOfMemory)()
		t.eventually("a renewal is tried", func() bool {
			_, _, err := t.e.Times()
			return errors.Is(err, cuda.ErrOutOfMemory)
		})
		if anchored, _ := queue.ExpireCUDAAnchor(t.adapter); anchored {
			t.Error("the spare that Open left pending has become the anchor")
		}
	})
}

func TestCUDAFirstReadingWaitsForAClockThatOpenGaveUpOn(t *testing.T) {
	cudaEachClock(t, func(test cudaTest) {
		t := test.openClock(pool.Hooks{}, test.rig.Fake.FailAll(cuda.EventQuery, cuda.ErrNotReady))
		t.rig.Fake.FailNth(cuda.EventQuery, 1, cuda.ErrNotReady)
		t.read()
	})
}
