package queue_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
)

func TestCUDAVariantsChooseTheirMarkers(t *testing.T) {
	const markers = 64
	for _, c := range []struct {
		name, variant string
		shut          bool
		after         func(t cudaTest, m pool.Mark, other *pool.Stream)
		fewest, most  int // counter writes
	}{
		{"native", "native", false, cudaWaitForEach(1), 0, 0},
		{"counter", "counter", true, cudaIgnore, markers, markers},
		{"shallow and waited for", "default", false, cudaWaitForEach(1), markers, markers},
		{"waited for after each four", "default", false, cudaWaitForEach(4), 2, 3},
		{"deep and ignored", "default", true, cudaIgnore, 2, 3},
		{"deep and polled once a marker", "default", true, cudaPollTimes(1), 6, 9},
		{"deep and polled hard", "default", true, cudaPollTimes(pool.MaxPolls), markers, markers},
		{"awaited", "default", true, func(t cudaTest, m pool.Mark, other *pool.Stream) {
			t.wantDone(m, false)
			t.check(other.Await(m))
		}, 1, 3},
	} {
		t.Run(c.name, func(outer *testing.T) {
			t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.CUDA), c.variant)
			d := t.open()
			s, native := t.stream(d)
			other, _ := t.stream(d)
			if c.shut {
				t.rig.Shut(t, native, 0)
			}
			for range markers {
				c.after(t, t.mark(s), other)
			}
			if writes := t.rig.Fake.Calls(cuda.StreamWriteValue); writes < c.fewest || writes > c.most {
				t.Errorf("%d of %d markers wrote the counter, want %d to %d", writes, markers, c.fewest, c.most)
			}
		})
	}
}

func TestCUDADefaultCountsOnEachOfManyPolledStreams(outer *testing.T) {
	const turns = 40
	for _, streams := range []int{4, 16} {
		t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.CUDA), "default")
		d, all := t.open(), make([]*pool.Stream, streams)
		for i := range all {
			all[i], _ = t.stream(d)
		}
		for range turns {
			for _, s := range all {
				m := t.mark(s)
				t.check(t.rig.SynchronizeStream(cuda.Stream(s.Native())))
				t.wantDone(m, true)
			}
		}
		if writes := t.rig.Fake.Calls(cuda.StreamWriteValue) / streams; writes != turns {
			t.Errorf("each of %d streams wrote its counter %d times in %d", streams, writes, turns)
		}
	}
}

func TestCUDADefaultCountsOnlyWhereTheHostWillLook(t *testing.T) {
	const turns = 16
	for name, c := range map[string]struct {
		turn   func(*pool.Stream) error
		writes int
	}{
		"call":  {func(s *pool.Stream) error { return s.Call(func() {}) }, turns},
		"flush": {func(s *pool.Stream) error { s.LazyMark(); return s.Flush() }, 1}, // a stream's first marker is a count
		"close": {(*pool.Stream).Close, 0},
	} {
		t.Run(name, func(outer *testing.T) {
			t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.CUDA), "default")
			s, _ := t.stream(t.open())
			for range turns {
				t.check(c.turn(s))
			}
			if writes := t.rig.Fake.Calls(cuda.StreamWriteValue); writes != c.writes {
				t.Errorf("%d writes of the counter, want %d", writes, c.writes)
			}
		})
	}
}

func cudaIgnore(cudaTest, pool.Mark, *pool.Stream) {}

func cudaWaitForEach(n uint64) func(cudaTest, pool.Mark, *pool.Stream) {
	return func(t cudaTest, m pool.Mark, _ *pool.Stream) {
		if m.Seq()%n == 0 {
			t.check(m.Wait(t.ctx))
		}
	}
}

func cudaPollTimes(n int) func(cudaTest, pool.Mark, *pool.Stream) {
	return func(t cudaTest, m pool.Mark, _ *pool.Stream) {
		for range n {
			t.wantDone(m, false)
		}
	}
}

func TestCUDAQueryOfALazyMarkDoesNotWaitAtAFullQueue(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		s, native := t.stream(t.open())
		t.check(t.poll(s.LazyMark()))
		time.Sleep(2 * time.Millisecond) // a GPU's queue cannot be filled faster, but the fake's can
		open := t.rig.Shut(t, native, 0)
		defer open()
		for range cudatest.QueueDepth - 1 {
			t.check(t.rig.Kernels.Empty(native))
		}
		m := s.LazyMark()
		select {
		case err := <-cudaElsewhere(func() (err error) {
			for range 100 {
				err = errors.Join(err, cudaErr(m.Query()))
			}
			return err
		}):
			t.check(err)
		case <-t.ctx.Done():
			t.Fatal("Query waits for room")
		}
		open()
		t.check(t.poll(m))
	})
}

func TestCUDAWaitersSleepOnAnAlarm(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		s, native := t.stream(t.open())
		openFirst := t.rig.Shut(t, native, 0)
		first := t.mark(s)
		openSecond := t.rig.Shut(t, native, 1)
		second := t.mark(s)
		alarms := func(n int) func() bool { return func() bool { return t.rig.Fake.Calls(cuda.EventSynchronize) == n } }

		var later []<-chan error
		for range 50 {
			later = append(later, cudaElsewhere(func() error { return second.Wait(t.ctx) }))
		}
		t.eventually("one alarm serves all waiters", alarms(1))
		sooner := cudaElsewhere(func() error { return first.Wait(t.ctx) })
		t.eventually("an earlier mark has an alarm of its own", alarms(2))
		openFirst()
		t.check(<-sooner)
		brief, cancel := context.WithTimeout(t.ctx, 30*time.Millisecond)
		defer cancel()
		t.want("a wait behind the second gate", second.Wait(brief), context.DeadlineExceeded)
		if !alarms(2)() {
			t.Error("the first alarm was not used again")
		}
		openSecond()
		for _, result := range later {
			t.check(<-result)
		}
	})
}

func TestCUDAMoreSleepingStreamsThanAlarms(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		d := t.open()
		var opens []func()
		var results []<-chan error
		for word := range 20 {
			s, native := t.stream(d)
			opens = append(opens, t.rig.Shut(t, native, word))
			m := t.mark(s)
			results = append(results, cudaElsewhere(func() error { return m.Wait(t.ctx) }))
		}
		time.Sleep(5 * time.Millisecond)
		for i := len(opens) - 1; i >= 0; i-- {
			opens[i]()
			t.check(<-results[i])
		}
	})
}

func TestCUDAStreamsWithoutAnAlarmPollEverLessOften(outer *testing.T) {
	const streams = 8
	t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.CUDA), "native")
	d := t.open()
	for word := range streams {
		s, native := t.stream(d)
		defer t.rig.Shut(t, native, word)()
		t.mark(s).Done()
	}
	time.Sleep(200 * time.Millisecond)
	began, before := time.Now(), t.rig.Fake.Calls(cuda.EventQuery)
	time.Sleep(100 * time.Millisecond)
	queries := t.rig.Fake.Calls(cuda.EventQuery) - before
	if watched := time.Since(began); queries > streams*int(watched/(3*time.Millisecond)) {
		t.Errorf("%d streams made %d queries in %v", streams, queries, watched)
	}
}

func TestCUDABorrowedAndLentEvents(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		theirs := t.rig.Stream(t, cuda.StreamNonBlocking)
		natives := []cuda.Event{t.rig.Event(t, 0), t.rig.Event(t, cuda.EventDisableTiming)}
		d := t.open()
		s, native := t.stream(d)
		for i, event := range natives {
			value := uint64(i + 1)
			e, err := d.BorrowEvent(uintptr(event))
			t.check(err, e.Wait(t.ctx)) // never recorded
			open := t.rig.Shut(t, theirs, 0)
			t.check(t.rig.Store(theirs, time.Millisecond, 1, value), t.rig.Record(event, theirs), e.Block(s))
			m := t.mark(s)
			if done, err := e.Query(); done || err != nil {
				t.Fatalf("behind a gate, done is %v, %v", done, err)
			}
			t.wantDone(m, false)
			open()
			t.check(m.Wait(t.ctx))
			t.wantWord(1, value)
			t.check(e.Wait(t.ctx), e.Release())
		}

		ours := t.event(d, pool.Timing)
		t.check(t.rig.Store(native, time.Millisecond, 2, 9), ours.Record(s))
		handle, release, err := ours.Native()
		t.check(err)
		defer release()
		t.check(t.rig.WaitEvent(theirs, cuda.Event(handle)), t.rig.SynchronizeStream(theirs))
		t.wantWord(2, 9)
	})
}

func TestCUDAWaitOutlastsAnAlarmThatIsHeldUp(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		s, native := t.stream(t.open())
		defer t.rig.Fake.Hang(cuda.EventSynchronize)()
		open := t.rig.Shut(t, native, 0)
		first := t.mark(s)
		defer t.rig.Shut(t, native, 1)()
		for range 10 {
			t.mark(s)
		}
		result := cudaElsewhere(func() error { return first.Wait(t.ctx) })
		t.eventually("the alarm is set", func() bool { return t.rig.Fake.Calls(cuda.EventSynchronize) > 0 })
		open()
		t.check(<-result)
		t.check(t.ctx.Err())
	})
}

func TestCUDAGPUWithoutValueOps(t *testing.T) {
	cudaEach(t, cudaFakes()[:1], func(t cudaTest) {
		t.rig.Fake.DropValueOps()
		if t.variant == "counter" {
			t.want("Open", cudaErr(t.tryOpen(0, 0)), errors.ErrUnsupported)
			return
		}
		s, native := t.stream(t.open())
		t.want("Hold", cudaErr(s.Hold()), errors.ErrUnsupported)
		t.want("Call", s.Call(func() {}), errors.ErrUnsupported)

		waiter, _ := t.stream(s.Device())
		lazy, inside, leave := s.LazyMark(), make(chan struct{}), make(chan struct{})
		carried := cudaElsewhere(func() error {
			return cudaErr(s.Carry(func(pool.Loan) error { close(inside); <-leave; return nil }, 0))
		})
		<-inside
		time.AfterFunc(20*time.Millisecond, func() { close(leave) })
		t.check(waiter.Await(lazy), <-carried)

		t.check(t.rig.Store(native, time.Millisecond, 0, 1), t.mark(s).Wait(t.ctx))
		t.wantWord(0, 1)
	})
}

// Finished events are found by asking the driver, which must be rare beside the records.
func TestCUDAPingPongSeldomAsksTheDriver(t *testing.T) {
	cudaEach(t, cudaFakes()[:1], func(t cudaTest) {
		const turns = 1000
		d := t.open()
		from, _ := t.stream(d)
		to, native := t.stream(d)
		opening := t.rig.Fake.Calls(cuda.EventQuery) // for the clock
		for range turns {
			t.check(to.Await(t.mark(from)), t.rig.Kernels.Empty(native), t.rig.SynchronizeStream(native))
			from, to, native = to, from, cuda.Stream(from.Native())
		}
		if queries := t.rig.Fake.Calls(cuda.EventQuery) - opening; queries > turns/10 {
			t.Errorf("%d queries in %d turns", queries, turns)
		}
	})
}

func TestCUDAQueryAfterARefusedCarryDoesNotWaitForRoom(t *testing.T) {
	cudaEach(t, cudaFakes()[:1], func(t cudaTest) {
		s, native := t.stream(t.open())
		t.check(t.poll(s.LazyMark()))
		time.Sleep(5 * time.Millisecond) // after which a finished marker says nothing of room
		refused := errors.New("refused")
		t.want("Carry", cudaErr(s.Carry(func(pool.Loan) error { return refused }, 0)), refused)
		defer t.rig.Shut(t, native, 0)()
		for range cudatest.QueueDepth - 1 {
			t.check(t.rig.WriteValue(native, t.rig.Address(1), 1))
		}
		m, records := s.LazyMark(), t.rig.Fake.Calls(cuda.EventRecord)
		select {
		case <-cudaElsewhere(func() error { return errors.Join(cudaErr(m.Query()), cudaErr(m.Query())) }):
		case <-t.ctx.Done():
			t.Fatal("Query waits for the device")
		}
		t.eventually("both markers are events, which take no room", func() bool {
			t.wantDone(m, false)
			return t.rig.Fake.Calls(cuda.EventRecord) == records+2
		})
	})
}
