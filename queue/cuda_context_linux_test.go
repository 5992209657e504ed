package queue_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// cudaLifetime returns one call of each sort, from Open to Close, for a test to make in turn.
func cudaLifetime(t cudaTest, gpu int, borrowed cuda.Stream) (steps []func() error, device **pool.Device) {
	var (
		d          *pool.Device
		a, b       *pool.Stream
		start, end pool.Event
		gate       pool.Gate
		m          pool.Mark
	)
	return []func() error{
		func() (err error) { d, err = t.tryOpen(gpu, 0); return err },
		func() (err error) { a, err = d.NewStream(); return err },
		func() (err error) { b, err = d.BorrowStream(uintptr(borrowed)); return err },
		func() (err error) { start, err = d.NewEvent(pool.Timing); return err },
		func() (err error) { end, err = d.NewEvent(pool.Timing); return err },
		func() error { return start.Record(a) },
		func() (err error) { gate, err = a.Hold(); return err },
		func() (err error) { m, err = a.Mark(pool.Blocking); return err },
		func() error { return cudaErr(m.Query()) },
		func() error { return b.Await(m) },
		func() error { return end.Record(b) },
		func() error { time.AfterFunc(2*time.Millisecond, gate.Open); return m.Wait(t.ctx) },
		func() error { return end.Wait(t.ctx) },
		func() error { return cudaErr(start.Elapsed(end)) },
		func() error { return cudaStamp(end) },
		func() error { return a.Call(func() {}) },
		func() error { return t.poll(a.LazyMark()) },
		func() error { return errors.Join(start.Release(), end.Release()) },
		func() error { return b.Sync(t.ctx) },
		func() error { return a.Close() },
		func() error { return d.Close() },
	}, &d
}

func cudaStamp(e pool.Event) error {
	_, _, err := e.Times()
	return err
}

func TestCUDAEveryCallFromAFreshThreadLeavesItsContextAlone(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		count, err := t.rig.DeviceCount()
		t.check(err)
		other, err := t.rig.PrimaryContext(count - 1)
		if t.rig.API() == cuda.CUDA {
			t.check(err, other.Close())
			other, err = t.rig.NewContext(count - 1)
		}
		t.check(err)
		defer func() { t.check(other.Close()) }()

		for _, context := range []*cuda.Context{nil, other} {
			steps, _ := cudaLifetime(t, 0, cuda.LegacyStream)
			for i, step := range steps {
				if err := <-cudaElsewhere(func() error { return cudaUnchangedThread(t.rig.Driver, context, step) }); err != nil {
					t.Fatalf("step %d, with a context %v: %v", i, context != nil, err)
				}
			}
		}
	})
}

// cudaUnchangedThread ends its goroutine's thread, so that the next call meets another.
func cudaUnchangedThread(driver *cuda.Driver, context *cuda.Context, step func() error) (err error) {
	runtime.LockOSThread()
	if context != nil {
		scope, err := context.Enter()
		if err != nil {
			return err
		}
		defer scope.Leave() //nolint:errcheck // the thread ends
	}
	before, err := driver.CurrentContext()
	err = errors.Join(err, step())
	after, _ := driver.CurrentContext()
	if mode, _ := driver.ExchangeCaptureMode(cuda.CaptureGlobal); after != before || mode != cuda.CaptureGlobal {
		return fmt.Errorf("context %#x became %#x, and the capture mode %d", before, after, mode)
	}
	return err
}

func TestCUDADefaultStreams(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		d := t.open()
		for word, handle := range []cuda.Stream{cuda.NullStream, cuda.LegacyStream, cuda.PerThreadStream} {
			s, err := d.BorrowStream(uintptr(handle))
			if handle == cuda.PerThreadStream && t.isHIP5() {
				t.want("borrowing the per-thread stream", err, errors.ErrUnsupported)
				continue
			}
			t.check(err)
			if s.Native() != uintptr(handle) {
				t.Errorf("stream %d calls itself %d", handle, s.Native())
			}
			gate, err := s.Hold()
			t.check(err, t.rig.Do(func() error { return t.rig.Store(handle&^cuda.LegacyStream, time.Millisecond, word, 1) }))
			m := s.LazyMark()
			t.wantDone(m, false)
			gate.Open()
			t.check(<-cudaElsewhere(func() error { return m.Wait(t.ctx) }))
			t.wantWord(word, 1)
			err = <-cudaElsewhere(func() error { return cudaErr(s.Mark()) })
			if bound := handle == cuda.PerThreadStream; bound != (err != nil) {
				t.Errorf("a mark on stream %d from another thread gave %v", handle, err)
			}
			t.check(s.Close())
		}
	})
}

func TestCUDACallersOwnContext(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		context, err := t.rig.NewContext(0)
		if t.rig.API() == cuda.HIP {
			t.want("a context that is not the GPU's", cudaErr(t.tryOpen(0, t.rig.Handle+8)), pool.ErrWrongDevice)
			return
		}
		t.check(err)
		t.Cleanup(func() { t.check(context.Close()) })
		primary := t.rig.Stream(t, 0)
		t.rig = cudatest.RigIn(t, context)
		native := t.rig.Stream(t, 0)
		d := t.open()
		t.want("borrowing another context's stream", cudaErr(d.BorrowStream(uintptr(primary))), pool.ErrWrongDevice)
		s, err := d.BorrowStream(uintptr(native))
		t.check(err, t.rig.Store(native, 2*time.Millisecond, 0, 7), s.Sync(t.ctx))
		t.wantWord(0, 7)
		t.check(d.Close(), t.rig.Store(native, 0, 0, 8), t.rig.SynchronizeStream(native))
		t.wantWord(0, 8)
	})
}

func TestCUDAAnotherGPUsHandlesAreRefused(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		native := t.rig.Stream(t, 0)
		t.want("GPU 1 with a context of GPU 0", cudaErr(t.tryOpen(1, t.rig.Handle)), pool.ErrWrongDevice)
		d, err := t.tryOpen(1, 0)
		t.check(err)
		t.want("GPU 1 with a stream of GPU 0", cudaErr(d.BorrowStream(uintptr(native))), pool.ErrWrongDevice)
		t.check(d.Close())
	})
}

func TestCUDAHandlesThatPointNowhereAreRefused(t *testing.T) {
	cudaEach(t, cudaDrivers(t)[len(cudaDrivers(t))-1:], func(t cudaTest) {
		if t.rig.IsFake() {
			t.Skip("only a real driver would follow them")
		}
		d := t.open()
		for _, junk := range []uintptr{3, 0x1230} {
			t.want("a junk stream", cudaErr(d.BorrowStream(junk)), cuda.ErrInvalidHandle)
			if cudaErr(t.tryOpen(0, cuda.ContextHandle(junk))) == nil {
				t.Errorf("context %#x was taken", junk)
			}
		}
	})
}

func TestCUDAPrioritiesAreClamped(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		least, greatest, err := t.rig.PriorityRange()
		t.check(err)
		d := t.open()
		for priority, want := range map[int]int{0: 0, 1: -1, math.MaxInt: greatest, math.MinInt: least} {
			s, err := d.NewStream(pool.WithPriority(priority))
			t.check(err)
			if got, err := t.rig.Priority(cuda.Stream(s.Native())); got != want || err != nil {
				t.Errorf("priority %d became the driver's %d, %v; want %d", priority, got, err, want)
			}
		}
	})
}

func TestCUDACloseDoesNotWaitForAnotherDevicesGate(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		closing := t.open()
		s, _ := t.stream(t.open())
		gate, err := s.Hold()
		t.check(err)
		defer gate.Open()
		select {
		case err := <-cudaElsewhere(closing.Close):
			t.check(err)
		case <-t.ctx.Done():
			t.Error("Close hangs")
		}
	})
}

func TestCUDAOpensTheThreadsCurrentContext(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		if t.rig.API() == cuda.HIP {
			t.Skip("HIP has one context for each GPU")
		}
		own, err := t.rig.NewContext(0)
		t.check(err)
		defer func() { t.check(own.Close()) }()
		var opened uintptr
		open := func() error {
			adapter, err := queue.OpenDriver(t.rig.Driver, 0, queue.Config{CurrentContext: true})
			if err != nil {
				return err
			}
			opened = adapter.Traits().Context
			return adapter.Close(false)
		}
		t.check(<-cudaElsewhere(func() error { return cudaUnchangedThread(t.rig.Driver, own, open) }))
		if opened != uintptr(own.Handle) {
			t.Errorf("opened context %#x, want %#x", opened, own.Handle)
		}
		if <-cudaElsewhere(func() error { return cudaUnchangedThread(t.rig.Driver, nil, open) }) == nil {
			t.Error("opened on a thread that has no context")
		}
	})
}
