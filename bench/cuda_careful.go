package bench

import (
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/cuda"
)

// carefulEvents is the driver's events under two of tidemark's rules: no cgo, and
// no harm to a graph capture. It shows what those cost before any bookkeeping.
type carefulEvents struct{ cudaEvents }

func (e carefulEvents) record(event cuda.Event, s cuda.Stream) {
	harness.Must(e.context.IsCapturing(s))
	harness.Check(e.context.Record(event, s))
}

func (e carefulEvents) block(s cuda.Stream, event cuda.Event) {
	harness.Must(e.context.IsCapturing(s))
	harness.Check(e.context.WaitEvent(s, event))
}

func (e carefulEvents) poll(event cuda.Event, n int) (done bool) {
	for range n {
		done = harness.Must(e.context.QueryEventRelaxed(event))
	}
	return done
}

func (e carefulEvents) wait(event cuda.Event) {
	mode := harness.Must(e.context.Relax())
	e.cudaEvents.wait(event)
	harness.Check(e.context.Restore(mode))
}
