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

func TestCUDASyncOfAnIdleStreamSendsNoMarker(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		d := t.open()
		s, native := t.stream(d)
		for round := range uint64(100) {
			t.check(t.rig.Store(native, time.Duration(round)*time.Microsecond, 0, round), s.Sync(t.ctx))
			t.wantWord(0, round)
		}
		t.eventually("a second Sync sends no marker, on CUDA alone", func() bool {
			t.check(s.Sync(t.ctx))
			before := d.Stats().Markers
			t.check(s.Sync(t.ctx))
			return (d.Stats().Markers == before) == (t.rig.API() == cuda.CUDA)
		})
		lazy := s.LazyMark()
		t.check(s.Sync(t.ctx))
		t.wantDone(lazy, true)
	})
}

func TestCUDASyncWaitsForNativeWorkButNotForRoom(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		s, native := t.stream(t.open())
		open := t.rig.Shut(t, native, 0)
		defer open()
		for range cudatest.QueueDepth - 1 {
			t.check(t.rig.Kernels.Empty(native))
		}
		brief, cancel := context.WithTimeout(t.ctx, 30*time.Millisecond)
		defer cancel()
		select {
		case err := <-cudaElsewhere(func() error { return s.Sync(brief) }):
			t.want("Sync behind a shut gate", err, context.DeadlineExceeded)
		case <-t.ctx.Done():
			t.Fatal("Sync outlasts its context")
		}
	})
}

func TestCUDAQueriesAndContextsOutlastNoLaunchThatWaitsForRoom(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		t.needKernels()
		for name, exactFirst := range map[string]bool{"a stream with no marker": false, "a stream with a pending marker": true} {
			d := t.open()
			s, native := t.stream(d)
			other, _ := t.stream(d)
			t.check(s.Sync(t.ctx))
			time.Sleep(2 * time.Millisecond) // a GPU's queue cannot be filled faster, but the fake's can
			open := t.rig.Shut(t, native, 0)
			var marks []pool.Mark
			if exactFirst {
				marks = append(marks, t.mark(s))
			}
			launched := cudaElsewhere(func() (err error) {
				for range 2 * cudatest.QueueDepth {
					err = errors.Join(err, t.rig.Kernels.Empty(native))
				}
				return err
			})
			time.Sleep(50 * time.Millisecond)
			briefly := func(wait func(context.Context) error) {
				ctx, cancel := context.WithTimeout(t.ctx, 10*time.Millisecond)
				defer cancel()
				t.want("a wait behind the gate", wait(ctx), context.DeadlineExceeded)
			}
			looked := cudaElsewhere(func() (err error) {
				briefly(s.Sync)
				for _, m := range append(marks, s.LazyMark()) {
					for range 100 {
						err = errors.Join(err, cudaErr(m.Query()))
					}
					briefly(m.Wait)
					err = errors.Join(err, other.Await(m))
				}
				return err
			})
			select {
			case err := <-looked:
				t.check(err)
				open()
			case <-time.After(10 * time.Second):
				t.Errorf("%s: a call waits for the launch", name)
				open()
				<-looked
			}
			t.check(<-launched, other.Sync(t.ctx), d.Close())
		}
	})
}

func TestCUDASyncSparesAnotherStreamsCapture(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		d := t.open()
		idle, _ := t.stream(d)
		_, native := t.stream(d)
		t.rig.Graph(t, native, cuda.CaptureGlobal, func() {
			t.check(idle.Sync(t.ctx), <-cudaElsewhere(func() error { return idle.Sync(t.ctx) }))
		})
	})
}

func TestCUDASyncOfAStreamThatFailsMeanwhile(outer *testing.T) {
	t := onFakeCUDA(outer)
	d := t.open()
	s, _ := t.stream(d)
	resume := t.rig.Fake.Hang(cuda.StreamQuery)
	synced := cudaElsewhere(func() (err error) {
		for err == nil && t.rig.Fake.Calls(cuda.StreamQuery) == 0 { // it asks only soon after another Sync
			err = s.Sync(t.ctx)
		}
		return err
	})
	t.eventually("Sync asks the driver", func() bool { return t.rig.Fake.Calls(cuda.StreamQuery) > 0 })
	d.Fail(nil)
	resume()
	t.want("Sync", <-synced, pool.ErrDeviceLost)
}
