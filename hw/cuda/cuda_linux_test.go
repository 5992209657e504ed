package cuda_test

import (
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
)

// These tests run on a GPU too, which keeps the fake true to the driver.

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func second[T any](_ T, err error) error { return err }

func TestErrorsNameTheCallAndTheCode(t *testing.T) {
	for api, want := range map[cuda.API]string{
		cuda.CUDA: "cuDeviceGet: invalid device (101)",
		cuda.HIP:  "hipDeviceGet: invalid device (101)",
	} {
		for _, ordinal := range []int{-1, cudatest.GPUs, 1 << 32} {
			_, err := cudatest.New(api).Driver().PrimaryContext(ordinal)
			if !errors.Is(err, cuda.ErrInvalidDevice) || err.Error() != want {
				t.Errorf("GPU %d: got %v, want %s", ordinal, err, want)
			}
		}
	}
	if _, err := cudatest.New(cuda.HIP).Driver().NewContext(0); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a call that HIP lacks gave %v", err)
	}
}

func TestContextCallsLeaveTheThreadAsItWas(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, r *cudatest.Rig) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		count, err := r.DeviceCount()
		check(t, err)
		last, err := r.PrimaryContext(count - 1)
		check(t, err)
		before, err := r.CurrentContext()
		check(t, err)
		s, err := last.NewStream(0, -1)
		check(t, err)
		owned, _ := last.Owns(s)
		if priority, _ := last.Priority(s); !owned || priority != -1 {
			t.Errorf("owned %v, priority %d", owned, priority)
		}
		check(t, last.DestroyStream(s), last.Close())
		after, _ := r.CurrentContext()
		if mode, _ := r.ExchangeCaptureMode(cuda.CaptureGlobal); after != before || mode != cuda.CaptureGlobal {
			t.Errorf("context %#x became %#x, capture mode %d", before, after, mode)
		}
	})
}

func TestEventsAndValuesFollowStreamOrder(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, r *cudatest.Rig) {
		a, b := r.Stream(t, cuda.StreamNonBlocking), r.Stream(t, cuda.StreamNonBlocking)
		start, end := r.Event(t, 0), r.Event(t, 0)
		open := r.Shut(t, a, 0)
		check(t, r.Record(start, a), r.Kernels.Spin(a, 2*time.Millisecond), r.Record(end, a),
			r.WaitEvent(b, end), r.WriteValue(b, r.Address(1), 9))
		time.Sleep(5 * time.Millisecond)
		if done, err := r.QueryEvent(start); done || err != nil || r.Load(1) != 0 {
			t.Errorf("behind the gate: done %v, %v, word %d", done, err, r.Load(1))
		}
		if _, err := r.Elapsed(start, end); !errors.Is(err, cuda.ErrNotReady) {
			t.Errorf("elapsed behind the gate: %v", err)
		}
		open()
		check(t, r.SynchronizeStream(b))
		if took, err := r.Elapsed(end, start); took > -1900*time.Microsecond || err != nil || r.Load(1) != 9 {
			t.Errorf("after the gate: elapsed backwards %v, %v, word %d", took, err, r.Load(1))
		}
	})
}

func TestWhatInvalidatesACapture(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, r *cudatest.Rig) {
		s, other := r.Stream(t, 0), r.Stream(t, cuda.StreamNonBlocking)
		old, fresh := r.Event(t, 0), r.Event(t, 0)
		check(t, r.Record(old, other), r.SynchronizeEvent(old))
		query := func(e cuda.Event) func() error { return func() error { return second(r.QueryEvent(e)) } }
		elsewhere := func(fn func() error) error {
			result := make(chan error)
			go func() { result <- fn() }()
			return <-result
		}
		for name, c := range map[string]struct {
			during func() error
			code   cuda.Code
			ruins  bool
		}{
			"query":              {func() error { return elsewhere(query(old)) }, cuda.ErrCaptureUnsupported, true},
			"relaxed query":      {func() error { return r.Do(query(old)) }, cuda.Success, false},
			"captured query":     {func() error { return errors.Join(r.Record(fresh, s), r.Do(query(fresh))) }, cuda.ErrCapturedEvent, true},
			"uncaptured wait":    {func() error { return r.WaitEvent(s, old) }, cuda.ErrCaptureIsolation, true},
			"external wait":      {func() error { return r.WaitExternal(s, old) }, cuda.Success, false},
			"record on legacy":   {func() error { return r.Do(func() error { return r.Record(fresh, 0) }) }, cuda.ErrCaptureImplicit, true},
			"question on legacy": {func() error { return r.Do(func() error { return second(r.IsCapturing(0)) }) }, cuda.ErrCaptureImplicit, false},
			"open fork": {func() error {
				return errors.Join(r.Record(fresh, s), r.WaitEvent(other, fresh), r.Kernels.Empty(other))
			}, cuda.Success, true},
		} {
			var code cuda.Code
			g, err := r.Capture(s, cuda.CaptureGlobal, func() error {
				code = cuda.CodeOf(errors.Join(r.Kernels.Empty(s), c.during()))
				return nil
			})
			if code != c.code || (err != nil) != c.ruins {
				t.Errorf("%s gave %v and the capture %v; want %v, ruined %v", name, code, err, c.code, c.ruins)
			}
			if err == nil {
				check(t, r.DestroyGraphExec(g))
			}
		}
	})
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, r *cudatest.Rig) {
		s, e := r.Stream(t, cuda.StreamNonBlocking), r.Event(t, cuda.EventDisableTiming)
		for name, call := range map[string]func() error{
			"record":  func() error { return r.Record(e, s) },
			"query":   func() error { return second(r.QueryEvent(e)) },
			"wait":    func() error { return r.WaitEvent(s, e) },
			"values":  func() error { return errors.Join(r.WriteValue(s, r.Address(0), 1), r.WaitValue(s, r.Address(0), 1)) },
			"capture": func() error { _, _, err := r.CaptureInfo(s); return errors.Join(err, second(r.IsCapturing(s))) },
			"context": func() error { return r.Do(func() error { return nil }) },
			"launch":  func() error { return r.Kernels.Store(s, 0, r.Address(1), 1) },
		} {
			if n := cudatest.Allocations(t, call); n != 0 {
				t.Errorf("%s allocates %v times", name, n)
			}
		}
	})
}
