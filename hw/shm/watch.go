package shm

import (
	"runtime"
	"sync"
	"time"
)

const (
	patrolPeriod = 50 * time.Millisecond
	// longestSleep mends a bell whose ringer died between clearing the sleeping bit and the wake-up.
	longestSleep = time.Second
)

// ring wakes the watchers of all members. It follows the store that they are to see.
func (h *hub) ring() {
	if bell := &h.shared.bell; bell.Add(2)&sleepingBit != 0 {
		bell.And(^uint32(sleepingBit))
		wakeAll(bell)
	}
}

// hurry ends this process's watcher without delay, if it has nothing left to watch.
func (h *hub) hurry() {
	h.mu.Lock()
	watching := h.watching
	h.mu.Unlock()
	if watching {
		h.ring()
	}
}

func (h *hub) watch(look func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watches = append(h.watches, look); !h.watching {
		h.watching = true
		registry.mu.Lock()
		h.users++
		registry.mu.Unlock()
		go h.serve()
	}
}

// serve reads the bell before it takes the watches, so a ring after any of
// their looks ends the sleep.
func (h *hub) serve() {
	defer h.leave(0)
	var patrol sync.WaitGroup
	defer patrol.Wait()
	retired := make(chan struct{})
	defer close(retired)
	patrol.Go(func() { h.patrol(retired) })
	var spare []func()
	for {
		rings := h.shared.bell.Or(sleepingBit) | sleepingBit
		if spare = h.lookAtAll(spare); h.retire() {
			return
		}
		runtime.Gosched() // whoever was just woken runs before this thread blocks
		sleepOn(&h.shared.bell, rings, longestSleep)
	}
}

// patrol looks for a death, which rings no bell. A timer does that for far less
// than a short sleep would: Go's monitor polls for 10 ms after a thread blocks.
func (h *hub) patrol(retired <-chan struct{}) {
	ticker := time.NewTicker(patrolPeriod)
	defer ticker.Stop()
	var spare []func()
	for {
		select {
		case <-retired:
			return
		case <-ticker.C:
		}
		spare = h.lookAtAll(spare)
		h.mu.Lock()
		idle := len(h.watches) == 0
		h.mu.Unlock()
		if idle {
			h.hurry()
		}
	}
}

// lookAtAll takes the watches, and trades a spare list for theirs. Calls may
// overlap, since whoever watches again looks once more afterwards.
func (h *hub) lookAtAll(spare []func()) (due []func()) {
	h.mu.Lock()
	due, h.watches = h.watches, spare[:0]
	h.mu.Unlock()
	for _, look := range due {
		look()
	}
	clear(due)
	return due
}

func (h *hub) retire() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.watches) == 0 {
		h.watching, h.watches = false, nil
	}
	return !h.watching
}
