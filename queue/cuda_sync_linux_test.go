package queue_test

import (
	"context"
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
		t.check(t.rig.SynchronizeStream(native))
		before := d.Stats().Markers
		t.check(s.Sync(t.ctx))
		if sent := d.Stats().Markers - before; (sent == 0) != (t.rig.API() == cuda.CUDA) {
			t.Errorf("it sent %d markers", sent)
		}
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
	synced := cudaElsewhere(func() error { return s.Sync(t.ctx) })
	t.eventually("Sync asks the driver", func() bool { return t.rig.Fake.Calls(cuda.StreamQuery) > 0 })
	d.Fail(nil)
	resume()
	t.want("Sync", <-synced, pool.ErrDeviceLost)
}
