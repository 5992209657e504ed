package queue

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// cudaBatch is how many events an empty pool makes at once. A pool that runs
// empty asks the driver which events have finished, at the price of several
// records, so a small one would be slow for good.
const cudaBatch = 64

func (a *cudaAdapter) makeKinds(canCount bool) {
	add := func(kind *pool.SignalKind) *pool.SignalKind {
		a.traits.Kinds = append(a.traits.Kinds, kind)
		return kind
	}
	kinds := map[cuda.EventFlags]*pool.SignalKind{}
	events := func(flags cuda.EventFlags) *pool.SignalKind {
		if kinds[flags] == nil {
			kinds[flags] = add(&pool.SignalKind{Batch: cudaBatch, Snapshot: true, New: func() (pool.NativeSignal, error) {
				event, err := a.NewEvent(flags)
				if err != nil {
					return nil, cudaError(err)
				}
				return &cudaEvent{adapter: a, event: event}, nil
			}})
		}
		return kinds[flags]
	}
	for scope := range pool.ScopeSystem + 1 {
		a.untimed[scope], a.timed[scope] = events(a.profile.untimed[scope]), events(a.profile.timed[scope])
	}
	a.counters = add(&pool.SignalKind{Snapshot: true, New: a.newWord})
	if canCount {
		a.traits.Gate = add(&pool.SignalKind{New: a.newWord})
	}
}

// cudaEvent is a native event. Recording it again is its reset.
type cudaEvent struct {
	adapter  *cudaAdapter
	event    cuda.Event
	external atomic.Bool // a graph records it, so it may be queried before its first recording
	borrowed bool        // it is another library's
}

// BorrowSignal wraps another library's CUevent or hipEvent_t.
func (a *cudaAdapter) BorrowSignal(handle uintptr) (pool.NativeSignal, *pool.SignalKind, error) {
	event, err := a.BorrowEvent(handle)
	if err != nil {
		return nil, nil, err
	}
	return &cudaEvent{adapter: a, event: event, borrowed: true}, a.untimed[pool.ScopeSystem], nil
}

func (e *cudaEvent) Handle() uintptr { return uintptr(e.event) }

func (e *cudaEvent) Reset() error { return nil }

func (e *cudaEvent) Done() (done bool, err error) {
	if e.adapter.API() == cuda.HIP {
		done, err = e.hipDone()
	} else {
		done, err = e.adapter.QueryEventRelaxed(e.event)
	}
	return done && err == nil, cudaError(err)
}

// Destroy frees an event in flight too: the driver keeps what it needs.
func (e *cudaEvent) Destroy(bool) error { return cudaUnlessFatal(e.adapter.DestroyEvent(e.event)) }
