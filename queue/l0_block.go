package queue

import (
	"errors"
	"math/bits"
	"sync"
	syncatomic "sync/atomic"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
)

const l0BlockSize = 64 // the bits of l0Block.taken

// An l0Block is the native room for l0BlockSize signals: an event pool if their
// events need one, and host memory if they are timed.
type l0Block struct {
	owner  *l0Blocks
	pool   l0.EventPool
	stamps []uint64
	near   []atomic.Duration // for each stamp, as in l0Reading

	// Under the owner's mu:
	taken uint64 // a bit for each slot
	place int    // in the owner's blocks
}

// An l0Blocks makes the signals of one kind. It adds a block when all are full,
// and frees a block with its last signal.
type l0Blocks struct {
	l0Recipe
	adapter *l0Adapter

	creating sync.Mutex // keeps creations in one native pool apart

	mu     sync.Mutex // never held in the driver, which may hang: the keeper takes it
	blocks []*l0Block // the full ones first
	full   int
}

func (b *l0Blocks) newSignal() (_ pool.NativeSignal, err error) {
	b.creating.Lock()
	defer b.creating.Unlock()
	block, slot := b.occupy()
	if block == nil {
		if block, err = b.grow(); err != nil {
			return nil, l0Error(err)
		}
	}
	event, err := b.newEvent(block, slot)
	if err != nil {
		return nil, errors.Join(l0Error(err), b.vacate(block, slot))
	}
	return &l0Signal{event, block, slot}, nil
}

// occupy takes a slot, which keeps its block from being freed. If all are full, it returns nil and zero.
func (b *l0Blocks) occupy() (block *l0Block, slot int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.full == len(b.blocks) {
		return nil, 0
	}
	block = b.blocks[b.full]
	slot = bits.TrailingZeros64(^block.taken)
	if block.taken |= 1 << slot; ^block.taken == 0 {
		b.full++
	}
	return block, slot
}

func (b *l0Blocks) newEvent(block *l0Block, slot int) (l0.Event, error) {
	if b.newPool == nil {
		return b.factory.NewEvent(b.adapter.context, b.adapter.handle, b.scopes)
	}
	return block.pool.NewEvent(slot, b.scopes)
}

// grow adds a block, with slot zero taken.
func (b *l0Blocks) grow() (_ *l0Block, err error) {
	a := b.adapter
	block := &l0Block{owner: b, taken: 1}
	if b.newPool != nil {
		if block.pool, err = b.newPool(a.context, a.handle, l0BlockSize); err != nil {
			return nil, err
		}
	}
	a.objects.Inc()
	if b.timed {
		block.near = make([]atomic.Duration, l0BlockSize)
		if block.stamps, err = a.context.NewWords(l0BlockSize); err != nil {
			return nil, errors.Join(err, b.free(block))
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	block.place, b.blocks = len(b.blocks), append(b.blocks, block)
	return block, nil
}

// vacate gives back a slot that has no event.
func (b *l0Blocks) vacate(block *l0Block, slot int) error {
	b.mu.Lock()
	if block.place < b.full {
		b.full--
		b.move(block, b.full)
	}
	if block.taken &^= 1 << slot; block.taken != 0 {
		b.mu.Unlock()
		return nil
	}
	last := len(b.blocks) - 1
	b.move(block, last)
	b.blocks[last], b.blocks = nil, b.blocks[:last]
	b.mu.Unlock()
	return b.free(block)
}

// free destroys a block that is not among blocks.
func (b *l0Blocks) free(block *l0Block) (err error) {
	if block.pool != 0 {
		err = block.pool.Destroy()
	}
	if block.stamps != nil {
		err = errors.Join(err, b.adapter.context.FreeWords(block.stamps))
	}
	return b.adapter.destroyed(err)
}

// move swaps a block with the one at place.
func (b *l0Blocks) move(block *l0Block, place int) {
	other := b.blocks[place]
	b.blocks[place], b.blocks[block.place] = block, other
	block.place, other.place = place, block.place
}

// sweep notes, for each stamp not yet written, that it will be later than now.
func (b *l0Blocks) sweep(now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, block := range b.blocks {
		for slot := range block.stamps {
			if syncatomic.LoadUint64(&block.stamps[slot]) == l0Unstamped {
				block.near[slot].Store(now)
			}
		}
	}
}
