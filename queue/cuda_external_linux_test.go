package queue_test

import (
	"testing"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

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
