package queue_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

var cudaCaptureModes = []cuda.CaptureMode{cuda.CaptureGlobal, cuda.CaptureThreadLocal, cuda.CaptureRelaxed}

// needKernels skips what real HIP cannot show: it does not run PTX, and the fake of HIP runs the test.
func (t cudaTest) needKernels() {
	if t.rig.Kernels == nil {
		t.Skip("the test replays kernels, which are PTX")
	}
}

// add launches word = source + value, if there are kernels.
func (t cudaTest) add(s cuda.Stream, delay time.Duration, word, source int, value uint64) error {
	if t.rig.Kernels == nil {
		return nil
	}
	return t.rig.Kernels.Accumulate(s, delay, t.rig.Address(word), t.rig.Address(source), value)
}

func TestCUDACaptureForksAndJoins(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		if t.isHIP5() {
			t.Skip("HIP 5 takes a fork for a capture of its own, and never ends it")
		}
		d := t.open()
		a, nativeA := t.stream(d)
		b, nativeB := t.stream(d)
		join := t.event(d, 0)
		total := uint64(0)
		for _, mode := range cudaCaptureModes {
			// The event is finished when the capture begins, which must not excuse a wait for it.
			t.check(join.Record(b), join.Wait(t.ctx))
			graph := t.rig.Graph(t, nativeA, mode, func() {
				t.check(t.add(nativeA, 300*time.Microsecond, 1, 0, 1))
				t.check(b.Await(t.mark(a)), t.add(nativeB, 300*time.Microsecond, 2, 1, 10))
				t.check(join.Record(b), join.Block(a), t.add(nativeA, 0, 0, 2, 100))
			})
			t.wantWord(0, total)
			for i := 0; i < 3 && t.rig.Kernels != nil; i++ {
				t.check(t.rig.LaunchGraph(graph, nativeA), a.Sync(t.ctx))
				total += 111
				t.wantWord(0, total)
			}
		}
	})
}

func TestCUDAWhatACaptureRefusesLeavesItValid(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		d := t.open()
		s, native := t.stream(d)
		other, nativeOther := t.stream(d)
		e, timed := t.event(d, 0), t.event(d, pool.Timing)
		finished := t.mark(other)
		t.check(finished.Wait(t.ctx))
		open := t.rig.Shut(t, nativeOther, 0)
		pending := t.mark(other)
		for _, mode := range cudaCaptureModes {
			t.rig.Graph(t, native, mode, func() {
				m := t.mark(s)
				t.check(e.Record(s), timed.Record(s), s.Await(finished))
				for what, err := range map[string]error{
					"Mark.Query":               cudaErr(m.Query()),
					"Mark.Wait":                m.Wait(t.ctx),
					"Event.Query":              cudaErr(e.Query()),
					"Event.Wait":               e.Wait(t.ctx),
					"Elapsed":                  cudaErr(timed.Elapsed(timed)),
					"Sync":                     s.Sync(t.ctx),
					"Call":                     s.Call(func() { t.Error("a captured Call ran") }),
					"Hold":                     cudaErr(s.Hold()),
					"awaiting uncaptured work": s.Await(pending),
				} {
					t.want(what, err, pool.ErrCaptured)
				}
			})
		}
		open()
		t.check(s.Sync(t.ctx))
	})
}

func TestCUDAQueriesAndSlowPathsSpareACapture(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		d := t.open()
		s, native := t.stream(d)
		other, _ := t.stream(d)
		timed := t.event(d, pool.Timing)
		busywork := func() error {
			fresh, err := d.NewStream()
			if err != nil {
				return err
			}
			return errors.Join(timed.Record(fresh), timed.Wait(t.ctx), cudaStamp(timed), cudaErr(timed.Elapsed(timed)),
				fresh.Close(), other.Call(func() {}), t.poll(other.LazyMark()))
		}
		for _, mode := range cudaCaptureModes {
			open := t.rig.Shut(t, native, 0)
			older := t.mark(s)
			sleeper := cudaElsewhere(func() error { return older.Wait(t.ctx) })
			t.rig.Graph(t, native, mode, func() {
				t.wantDone(older, false)
				poller := cudaElsewhere(func() error { return t.poll(older) })
				brief, cancel := context.WithTimeout(t.ctx, 30*time.Millisecond) // longer than the check for faults
				defer cancel()
				t.want("a wait behind the gate", older.Wait(brief), context.DeadlineExceeded)
				open()
				t.check(<-poller, <-sleeper, busywork(), <-cudaElsewhere(busywork))
			})
		}
	})
}

func TestCUDAPollersRaceTheStartOfACapture(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		s, native := t.stream(t.open())
		for round := range uint64(100) {
			t.check(t.rig.Store(native, 100*time.Microsecond, 0, round))
			m := s.LazyMark()
			t.check(s.Flush())
			var pollers sync.WaitGroup
			for range 2 {
				pollers.Go(func() {
					for done, err := m.Query(); !done && err == nil; done, err = m.Query() {
						runtime.Gosched()
					}
				})
			}
			t.rig.Graph(t, native, cuda.CaptureGlobal, runtime.Gosched)
			pollers.Wait()
			t.wantDone(m, true)
			t.wantWord(0, round)
		}
	})
}

// NVIDIA's driver crashes if that question meets the end of the capture, which any of these could.
func TestCUDAAsksForACapturesIdentityOnlyToWorkInIt(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		s, native := t.stream(t.open())
		lazy := s.LazyMark()
		t.rig.Graph(t, native, cuda.CaptureRelaxed, func() {
			t.mark(s)
			asked := t.rig.Fake.Calls(cuda.StreamGetCaptureInfo)
			for range 3 {
				t.wantDone(lazy, false)
			}
			for _, err := range []error{s.Flush(), s.Sync(t.ctx), s.Call(func() {}), cudaErr(s.Hold())} {
				t.want("a call that a capture refuses", err, pool.ErrCaptured)
			}
			sensed := t.rig.Fake.Calls(cuda.StreamIsCapturing)
			t.eventually("the device looks whether the capture has ended", func() bool { return t.rig.Fake.Calls(cuda.StreamIsCapturing) > sensed+1 })
			if more := t.rig.Fake.Calls(cuda.StreamGetCaptureInfo) - asked; more != 0 {
				t.Errorf("asked %d times", more)
			}
		})
	})
}

// A hookedLock runs a function in its first Lock, and guards nothing.
type hookedLock struct{ hook func() }

func (l hookedLock) Lock()       { l.hook() }
func (hookedLock) TryLock() bool { return true }
func (hookedLock) Unlock()       {}

// A captured mark has failed from the start, so a call behind one would run at once.
func TestCUDACaptureThatBeginsDuringACallOrRelayGetsNothing(t *testing.T) {
	cudaEach(t, cudaFakes()[:1], func(t cudaTest) {
		foreign, nativeForeign := t.stream(t.open())
		defer t.rig.Shut(t, nativeForeign, 0)()
		for what, call := range map[string]func(*pool.Stream) error{
			"Call":  func(s *pool.Stream) error { return s.Call(func() {}) },
			"Await": func(s *pool.Stream) error { return s.Await(t.mark(foreign)) },
		} {
			native := t.rig.Stream(t, cuda.StreamNonBlocking)
			begin := sync.OnceFunc(func() { t.check(t.rig.BeginCapture(native, cuda.CaptureRelaxed)) })
			s, err := t.open().BorrowStream(uintptr(native), pool.WithLock(hookedLock{begin}))
			t.check(err)
			t.want(what, call(s), pool.ErrCaptured)
			if asked := t.rig.Fake.Calls(cuda.StreamGetCaptureInfo); asked != 0 {
				t.Errorf("%s asked %d times which capture it is", what, asked)
			}
			graph, err := t.rig.EndCapture(native)
			t.check(err, t.rig.DestroyGraph(graph), s.Close())
		}
	})
}

func TestCUDAEventOfAGraphThatIsGone(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		d := t.open()
		s, native := t.stream(d)
		other, _ := t.stream(d)
		e := t.event(d, 0)
		graph, err := t.rig.Capture(native, cuda.CaptureGlobal, func() error { return e.Record(s) })
		t.check(err, t.rig.DestroyGraphExec(graph))
		t.want("Wait", e.Wait(t.ctx), pool.ErrCaptured)
		t.want("Block", e.Block(other), pool.ErrCaptured)
		t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.want("Block in a later capture", e.Block(s), pool.ErrCaptured) })
		t.check(e.Release())
		for range 20 {
			e = t.event(d, 0)
			t.check(e.Record(s), e.Block(other), e.Wait(t.ctx), e.Release())
		}
		t.check(other.Sync(t.ctx))
	})
}

func TestCUDALegacyStreamSparesABlockingCapture(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		blocking := t.rig.Stream(t, 0)
		legacy, err := t.open().BorrowStream(uintptr(cuda.NullStream))
		t.check(err)
		older := legacy.LazyMark()
		t.rig.Graph(t, blocking, cuda.CaptureGlobal, func() {
			t.check(older.Wait(t.ctx))
			if _, err := legacy.Mark(); err != nil || !t.isHIP5() {
				t.want("a mark on the legacy stream", err, pool.ErrCaptured)
			}
		})
		t.check(legacy.Sync(t.ctx))
	})
}

func TestCUDAExternalRecordsAreSignalledByEachReplay(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		d := t.open()
		s, native := t.stream(d)
		after, nativeAfter := t.stream(d)
		start, end := t.event(d, pool.Timing), t.event(d, pool.Timing)
		if !t.rig.Has(cuda.EventRecordWithFlags) {
			t.rig.Graph(t, native, cuda.CaptureGlobal, func() { t.want("Record", end.Record(s, pool.External), errors.ErrUnsupported) })
			return
		}
		t.needKernels()
		graph := t.rig.Graph(t, native, cuda.CaptureGlobal, func() {
			t.check(start.Record(s, pool.External), t.add(native, 2*time.Millisecond, 1, 1, 1), end.Record(s, pool.External))
			t.check(cudaErr(end.Query()))
		})
		t.want("Mark", cudaErr(end.Mark()), pool.ErrCaptured)
		for replay := uint64(1); replay <= 3; replay++ {
			open := t.rig.Shut(t, native, 0)
			t.check(t.rig.LaunchGraph(graph, native), end.Block(after), t.add(nativeAfter, 0, 2, 1, 100))
			if done, err := end.Query(); done || err != nil {
				t.Fatalf("replay %d is behind a gate, yet done is %v, %v", replay, done, err)
			}
			open()
			t.check(end.Wait(t.ctx))
			t.wantWord(1, replay)
			if took, err := start.Elapsed(end); took < 1900*time.Microsecond || err != nil {
				t.Errorf("replay %d took %v, %v; want 2ms", replay, took, err)
			}
			t.check(after.Sync(t.ctx))
			t.wantWord(2, 100+replay)
		}

		// The graph goes on recording its native events, so no one else may get them.
		t.check(start.Release(), end.Release())
		open := t.rig.Shut(t, nativeAfter, 3)
		var held []pool.Event
		for range 40 {
			held = append(held, t.event(d, pool.Timing))
			t.check(held[len(held)-1].Record(after))
		}
		t.check(t.rig.LaunchGraph(graph, native), s.Sync(t.ctx))
		for _, e := range held {
			if done, err := e.Query(); done || err != nil {
				t.Fatalf("a replay signalled an event behind a gate: %v, %v", done, err)
			}
		}
		open()
	})
}

// A timed event's native one has never been recorded when the wait is captured.
func TestCUDAExternalWaitHoldsEachReplay(t *testing.T) {
	t.Run("untimed", func(t *testing.T) { cudaHoldEachReplay(t, 0) })
	t.Run("timed", func(t *testing.T) { cudaHoldEachReplay(t, pool.Timing) })
}

func cudaHoldEachReplay(t *testing.T, flags pool.Flags) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		d := t.open()
		producer, nativeProducer := t.stream(d)
		consumer, nativeConsumer := t.stream(d)
		e := t.event(d, flags)
		produce := t.rig.Graph(t, nativeProducer, cuda.CaptureGlobal, func() {
			t.check(t.add(nativeProducer, 5*time.Millisecond, 0, 0, 1), e.Record(producer, pool.External))
		})
		consume := t.rig.Graph(t, nativeConsumer, cuda.CaptureGlobal, func() {
			t.check(e.Block(consumer, pool.External), t.add(nativeConsumer, 0, 1, 0, 100))
		})
		for replay := uint64(1); replay <= 3; replay++ {
			t.check(t.rig.LaunchGraph(produce, nativeProducer), t.rig.LaunchGraph(consume, nativeConsumer), consumer.Sync(t.ctx))
			t.wantWord(1, 100+replay)
		}
	})
}

func TestCUDACaptureThatCatchesALazyMarkerGivesNoFalseDone(t *testing.T) {
	t.Run("sent", func(t *testing.T) { cudaCatchALazyMarker(t, false) })
	t.Run("sent again", func(t *testing.T) { cudaCatchALazyMarker(t, true) })
}

func cudaCatchALazyMarker(t *testing.T, failsFirst bool) {
	cudaEach(t, cudaFakes()[:1], func(t cudaTest) {
		d, fake := t.open(), t.rig.Fake
		s, native := t.stream(d)
		open := t.rig.Shut(t, native, 0)
		defer open()
		m := s.LazyMark()
		if failsFirst {
			mendRecord, mendWrite := fake.FailAll(cuda.EventRecord, cuda.ErrOutOfMemory), fake.FailAll(cuda.StreamWriteValue, cuda.ErrOutOfMemory)
			t.want("Flush", s.Flush(), cuda.ErrOutOfMemory)
			mendRecord()
			mendWrite()
		}
		sent := fake.Calls(cuda.EventRecord, cuda.StreamWriteValue)
		resumes := []func(){fake.Hang(cuda.EventRecord), fake.Hang(cuda.StreamWriteValue)}
		flushed := cudaElsewhere(s.Flush)
		t.eventually("the marker is on its way", func() bool { return fake.Calls(cuda.EventRecord, cuda.StreamWriteValue) > sent })
		graph, err := t.rig.Capture(native, cuda.CaptureGlobal, func() error {
			for _, resume := range resumes {
				resume()
			}
			if <-flushed == nil {
				t.Error("Flush did not notice the capture")
			}
			return nil
		})
		elsewhere := t.rig.Stream(t, cuda.StreamNonBlocking)
		t.check(err, t.rig.LaunchGraph(graph, elsewhere), t.rig.SynchronizeStream(elsewhere), t.rig.DestroyGraphExec(graph))
		if done, _ := m.Query(); done {
			t.Fatal("a replay on another stream completed the mark")
		}
		open()
		t.check(t.rig.SynchronizeStream(native))
		if t.variant == "native" {
			t.check(t.poll(m))
		} else {
			t.want("the mark", t.poll(m), pool.ErrDeviceLost)
		}
	})
}

func TestCUDAPerThreadStreamGivesACapturesSignalsBack(outer *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	t := onFakeCUDA(outer)
	d := t.open()
	s, err := d.BorrowStream(uintptr(cuda.PerThreadStream))
	t.check(err)
	t.check(t.rig.Do(func() error {
		t.rig.Graph(t, cuda.PerThreadStream, cuda.CaptureGlobal, func() {
			for range 100 {
				t.mark(s)
			}
		})
		return nil
	}))
	t.check(s.Sync(t.ctx))
	t.eventually("only the counter is in use", func() bool { return cudaSignalsInUse(d) == 1 })
}
