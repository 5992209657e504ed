package main

import (
	"context"
	"sync"
)

// A Block numbers a piece of device memory. All are of one size.
type Block int

// A Mark is a point in a stream: a pool.Mark, or the driver's event that it is measured against.
type Mark interface {
	Query() (done bool, err error)
	Wait(context.Context) error
}

// maxHeld is how many blocks a stream may have, in use or freed and not yet idle.
const maxHeld = 256

// A Heap holds the blocks that no stream can still touch, so any stream may have them.
type Heap struct {
	mu   sync.Mutex
	idle []Block
}

// NewHeap returns a heap with enough blocks for so many streams, numbered from zero.
func NewHeap(streams int) *Heap {
	h := new(Heap)
	for block := range Block(streams * maxHeld) {
		h.idle = append(h.idle, block)
	}
	return h
}

// An Allocator serves one stream from a heap. Free may come while kernels that
// use the block are still queued: the block then waits for a mark behind them.
type Allocator[M Mark] struct {
	heap     *Heap
	mark     func() M
	inUse    int
	freed    []freed[M] // the oldest first, which is also the first to finish
	finished []Block    // on their way to the heap
}

type freed[M Mark] struct {
	block Block
	after M
}

// NewAllocator takes the stream's LazyMark, which costs no driver call: many blocks share one marker.
func NewAllocator[M Mark](heap *Heap, mark func() M) *Allocator[M] {
	return &Allocator[M]{heap: heap, mark: mark}
}

// Alloc fills blocks with some that any stream may have used last. It waits
// only if its own stream is far behind. At most maxHeld may be in use.
func (a *Allocator[M]) Alloc(ctx context.Context, blocks []Block) error {
	if excess := a.inUse + len(a.freed) + len(blocks) - maxHeld; excess > 0 {
		if err := a.freed[excess-1].after.Wait(ctx); err != nil {
			return err
		}
	}
	for len(a.freed) > 0 {
		done, err := a.freed[0].after.Query()
		if err != nil {
			return err // the device may still write the block, so nobody gets it
		}
		if !done {
			break
		}
		a.finished, a.freed = append(a.finished, a.freed[0].block), a.freed[1:]
	}
	a.heap.exchange(a.finished, blocks)
	a.finished, a.inUse = a.finished[:0], a.inUse+len(blocks)
	return nil
}

// exchange takes finished blocks in, and hands out those that have been idle longest.
func (h *Heap) exchange(finished, wanted []Block) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.idle = append(h.idle, finished...)
	h.idle = h.idle[copy(wanted, h.idle):]
}

// Free gives a block back once the work submitted so far has finished. It does not wait.
func (a *Allocator[M]) Free(block Block) {
	a.freed, a.inUse = append(a.freed, freed[M]{block, a.mark()}), a.inUse-1
}

// Drain waits until every freed block is back in the heap.
func (a *Allocator[M]) Drain(ctx context.Context) error {
	if len(a.freed) > 0 {
		if err := a.freed[len(a.freed)-1].after.Wait(ctx); err != nil {
			return err
		}
	}
	return a.Alloc(ctx, nil)
}
