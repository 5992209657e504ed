package queue_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// pendingReplay returns an event that a replay on s signals, once open is called.
func (t cudaTest) pendingReplay(s *pool.Stream) (e pool.Event, open func()) {
	e, native := t.event(s.Device(), 0), cuda.Stream(s.Native())
	graph := t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.check(e.Record(s, pool.External)) })
	open = t.rig.Shut(t, native, 0)
	t.check(t.rig.LaunchGraph(graph, native))
	return e, open
}

// A noticingContext tells when a wait looks at it, which is after its first question to the driver.
type noticingContext struct {
	context.Context
	notice func()
}

func (c noticingContext) Err() error {
	c.notice()
	return c.Context.Err()
}

// beginWait returns once a wait for e is under way. Counting the driver's queries would count others' too.
func (t cudaTest) beginWait(e pool.Event) (waited <-chan error) {
	begun, notice := context.WithCancel(t.ctx)
	defer notice()
	waited = cudaElsewhere(func() error { return e.Wait(noticingContext{t.ctx, notice}) })
	<-begun.Done()
	return waited
}

func (t cudaTest) wantNoNewStream(during func()) {
	t.Helper()
	made := t.rig.Fake.Calls(cuda.StreamCreate)
	if during(); t.rig.Fake.Calls(cuda.StreamCreate) != made {
		t.Error("a stream was created, which can block while a gate is shut")
	}
}

func TestCUDAExternalEventsDoNotShareTheirFate(t *testing.T) {
	cudaEach(t, cudaFakes()[:1], func(t cudaTest) {
		d := t.open()
		captured, native := t.stream(d)
		relaying, _ := t.stream(d)
		peer, err := tidemark.Open("cpu")
		t.check(err)
		defer peer.Close()
		source, err := peer.NewStream()
		t.check(err, cudaErr(source.Hold()))

		doomed, beside, later := t.event(d, 0), t.event(d, 0), t.event(d, 0)
		t.check(relaying.Await(t.mark(source)), doomed.Record(relaying))
		t.rig.Graph(t, native, cuda.CaptureGlobal, func() {
			t.check(doomed.Block(captured, pool.External), beside.Record(captured, pool.External))
		})
		t.check(beside.Wait(t.ctx))

		peer.Fail(nil)
		t.want("Wait", doomed.Wait(t.ctx), pool.ErrDeviceLost)
		t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.check(later.Record(captured, pool.External)) })
		t.check(later.Wait(t.ctx), d.Err())
	})
}

func TestCUDAWaitsOnAReplayOutlastALaterRecord(outer *testing.T) {
	t := onFakeCUDA(outer)
	d := t.open()
	s, native := t.stream(d)
	idle, _ := t.stream(d)
	e := t.event(d, 0)
	graph := t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.check(t.add(native, 0, 1, 1, 1), e.Record(s, pool.External)) })
	peer, err := tidemark.Open("cpu")
	t.check(err)
	defer peer.Close()
	consumer, err := peer.NewStream()
	t.check(err)
	open := t.rig.Shut(t, native, 0)
	defer open()
	t.check(t.rig.LaunchGraph(graph, native), e.Block(consumer))
	after := t.mark(consumer)
	t.check(e.Record(idle), e.Wait(t.ctx))
	time.Sleep(50 * time.Millisecond)
	t.wantDone(after, false)
	open()
	t.check(after.Wait(t.ctx))
	t.wantWord(1, 1)
}

func TestCUDAExternalBlockOnACapturedRecordIsAnEdge(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		d := t.open()
		a, nativeA := t.stream(d)
		b, nativeB := t.stream(d)
		e := t.event(d, 0)
		graph := t.rig.Graph(t, nativeA, cuda.CaptureGlobal, func() {
			t.check(b.Await(t.mark(a)), t.add(nativeA, 50*time.Millisecond, 1, 0, 1), e.Record(a))
			t.check(e.Block(b, pool.External), t.add(nativeB, 0, 2, 1, 10), a.Await(t.mark(b)))
		})
		t.check(t.rig.LaunchGraph(graph, nativeA), a.Sync(t.ctx))
		t.wantWord(2, 11)
		t.rig.Graph(t, nativeB, cuda.CaptureGlobal, func() { t.want("Block in another capture", e.Block(b, pool.External), pool.ErrCaptured) })
	})
}

func TestCUDAGraphThatNeverRanHasNoTime(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		d := t.open()
		s, native := t.stream(d)
		start, end := t.event(d, pool.Timing), t.event(d, pool.Timing)
		t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.check(start.Record(s, pool.External), end.Record(s, pool.External)) })
		t.check(end.Wait(t.ctx))
		t.want("Elapsed", cudaErr(start.Elapsed(end)), pool.ErrNotRecorded)
	})
}

func TestCUDACloseDrainsAReplayForItsWaiter(outer *testing.T) {
	t := onFakeCUDA(outer)
	d := t.open()
	s, _ := t.stream(d)
	e, open := t.pendingReplay(s)
	waited := t.beginWait(e)
	closed := cudaElsewhere(d.Close)
	t.eventually("the close has begun", func() bool { return errors.Is(s.Flush(), pool.ErrClosed) })
	time.Sleep(20 * time.Millisecond)
	open()
	t.check(<-closed, <-waited)
}

func TestCUDARefusedExternalRecordKeepsNoSignal(outer *testing.T) {
	t := onFakeCUDA(outer)
	d := t.open()
	s, native := t.stream(d)
	defer t.rig.Fake.FailAll(cuda.EventRecordWithFlags, cuda.ErrOutOfMemory)()
	t.rig.Graph(t, native, cuda.CaptureGlobal, func() {
		for range 100 {
			e := t.event(d, 0)
			t.want("Record", e.Record(s, pool.External), cuda.ErrOutOfMemory)
			t.check(e.Release())
		}
	})
	t.eventually("only the counter is in use", func() bool { return cudaSignalsInUse(d) == 1 })
}

func TestCUDAHooksSeeAnotherLibrarysEvent(outer *testing.T) {
	t := onFakeCUDA(outer)
	var awaits, waits int
	adapter, err := queue.OpenDriver(t.rig.Driver, 0, queue.Config{Context: uintptr(t.rig.Handle)})
	t.check(err)
	d, err := pool.NewDevice(adapter, pool.Config{Hooks: pool.Hooks{
		Await: func(*pool.Stream, pool.Mark) { awaits++ },
		Wait:  func(pool.Mark, time.Time, error) { waits++ },
	}})
	t.check(err)
	defer d.Close()
	s, _ := t.stream(d)
	e, err := d.BorrowEvent(uintptr(t.rig.Event(t, cuda.EventDisableTiming)))
	t.check(err, e.Block(s))
	m, err := e.Mark()
	t.check(err, m.Wait(t.ctx), pool.WaitAll(t.ctx, m))
	t.rig.Graph(t, cuda.Stream(s.Native()), cuda.CaptureGlobal, func() { // whose side stream's wait is not the user's
		t.check(t.event(d, 0).Record(s, pool.External))
	})
	if awaits != 1 || waits != 2 {
		t.Errorf("the hooks saw %d of 1 Block and %d of 2 waits", awaits, waits)
	}
}

func TestCUDAPlainRecordBesideAnUnawaitedReplayMakesNoStream(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		s, native := t.stream(t.open())
		other, _ := t.stream(s.Device())
		e, open := t.pendingReplay(s)
		defer open()
		t.check(cudaErr(e.Query()))
		t.wantNoNewStream(func() { t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.check(e.Record(other)) }) })
	})
}

func TestCUDAWaitOnAReplayFailsIfItCannotBeKept(outer *testing.T) {
	t := onFakeCUDA(outer)
	s, _ := t.stream(t.open())
	idle, _ := t.stream(s.Device())
	e, open := t.pendingReplay(s)
	defer open()
	waited := t.beginWait(e)
	defer t.rig.Fake.FailAll(cuda.StreamCreate, cuda.ErrOutOfMemory)()
	t.check(e.Record(idle))
	t.want("the earlier Wait", <-waited, cuda.ErrOutOfMemory)
}

func TestCUDAWaitThatWasGivenUpCostsNoStreamOnceItsReplayIsOver(outer *testing.T) {
	t := onFakeCUDA(outer)
	s, _ := t.stream(t.open())
	e, open := t.pendingReplay(s)
	ended, cancel := context.WithCancel(t.ctx)
	cancel()
	t.want("Wait", e.Wait(ended), context.Canceled)
	open()
	t.check(s.Sync(t.ctx))
	t.wantNoNewStream(func() { t.check(e.Record(s)) })
}
