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
	e.cudaEvents.record(event, s)
}

func (e carefulEvents) block(s cuda.Stream, event cuda.Event) {
	harness.Must(e.context.IsCapturing(s))
	e.cudaEvents.block(s, event)
}

func (e carefulEvents) poll(event cuda.Event, n int) (done bool) {
	for range n {
		e.relaxed(func() { done = e.cudaEvents.poll(event, 1) })
	}
	return done
}

func (e carefulEvents) wait(event cuda.Event) { e.relaxed(func() { e.cudaEvents.wait(event) }) }

func (e carefulEvents) elapsed(start, end cuda.Event) {
	e.relaxed(func() { e.cudaEvents.elapsed(start, end) })
}

func (e carefulEvents) relaxed(call func()) {
	mode := harness.Must(e.context.Relax())
	call()
	harness.Check(e.context.Restore(mode))
}
