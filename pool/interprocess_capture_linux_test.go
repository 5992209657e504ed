package pool_test

import (
	"errors"
	"testing"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// Graph fails the test if the capture is ruined.
func TestInterprocessEventsSpareACapture(t *testing.T) {
	rig := cudatest.FakeRig(t, cuda.CUDA)
	adapter := succeed(queue.OpenDriver(rig.Fake.Driver(), 0, queue.Config{Variant: "default"}))(t)
	d := succeed(pool.NewDevice(adapter, pool.Config{}))(t)
	native := rig.Stream(t, cuda.StreamNonBlocking)
	t.Cleanup(func() { wantError(t, d.Close(), nil) })
	captured, outside := succeed(d.BorrowStream(uintptr(native)))(t), succeed(d.NewStream())(t)
	own := succeed(d.NewEvent(pool.Interprocess))(t)
	imported := succeed(d.ImportEvent(succeed(own.Export())(t)))(t)
	gate := succeed(outside.Hold())(t)
	wantError(t, own.Record(outside), nil)

	rig.Graph(t, native, cuda.CaptureGlobal, func() {
		wantError(t, own.Record(captured), pool.ErrCaptured)
		wantError(t, imported.Block(captured), pool.ErrCaptured)
		wantError(t, imported.Block(captured, pool.External), pool.ErrInvalidFlags)
		wantQuery(t, imported, false)
		gate.Open()
		wantError(t, errors.Join(imported.Wait(peerContext(t)), imported.Block(captured)), nil)

		// An ordinary event may be released while its recording is part of the capture.
		brief := succeed(d.NewEvent(0))(t)
		wantError(t, errors.Join(brief.Record(captured), brief.Block(captured), brief.Release()), nil)
	})
	wantError(t, errors.Join(own.Record(captured), imported.Wait(peerContext(t))), nil)
}
