package bench

import (
	"runtime"
	"sync"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/ring"
)

// freeItems is what each list starts with: more than the goroutines can hold at once.
const freeItems = 64

type item struct{ _ [56]byte }

// addFreeLists sets package ring against Go's usual containers. An operation takes an item and puts it back.
func (c *catalog) addFreeLists() {
	for _, g := range c.goroutines() {
		list := func(name string, newLoop func() func(n int)) []harness.Variant {
			return plain(name, func(t *harness.Trial) {
				loop := newLoop()
				for range g {
					t.Loop(loop)
				}
			})
		}
		c.add(crowded("FreeList", usage{}, g), list("default", slabLoop), list("peer", mutexLoop),
			list("peer-channel", channelLoop), list("peer-xsync", xsyncLoop), list("peer-syncpool", syncPoolLoop))
	}
}

func slabLoop() func(int) {
	slab := ring.NewSlab[item](1<<16, nil)
	return func(n int) {
		for range n {
			slab.Put(slab.Get())
		}
	}
}

func mutexLoop() func(int) {
	var mu sync.Mutex
	idle := make([]*item, freeItems)
	for i := range idle {
		idle[i] = new(item)
	}
	return func(n int) {
		for range n {
			mu.Lock()
			taken := idle[len(idle)-1]
			idle = idle[:len(idle)-1]
			mu.Unlock()
			mu.Lock()
			idle = append(idle, taken)
			mu.Unlock()
		}
	}
}

func channelLoop() func(int) {
	idle := make(chan *item, freeItems)
	for range freeItems {
		idle <- new(item)
	}
	return func(n int) {
		for range n {
			idle <- <-idle
		}
	}
}

func xsyncLoop() func(int) {
	idle := xsync.NewMPMCQueue[*item](2 * freeItems)
	for range freeItems {
		idle.TryEnqueue(new(item))
	}
	return func(n int) {
		for range n {
			// Either call fails while another goroutine is halfway through the slot.
			taken, ok := idle.TryDequeue()
			for ; !ok; taken, ok = idle.TryDequeue() {
				runtime.Gosched()
			}
			for !idle.TryEnqueue(taken) {
				runtime.Gosched()
			}
		}
	}
}

// syncPoolLoop may drop items, so unlike the others it could not own native handles.
func syncPoolLoop() func(int) {
	idle := &sync.Pool{New: func() any { return new(item) }}
	return func(n int) {
		for range n {
			idle.Put(idle.Get())
		}
	}
}
