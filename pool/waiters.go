package pool

import (
	"container/heap"
	"context"
	"time"
)

// A waiter is told once that its mark is done or has failed. Its notify runs
// under the timeline's lock, and must not block.
type waiter struct {
	seq     uint64
	index   int  // in the heap, or -1
	eager   bool // it has not spun, so the watcher does before it sleeps
	notify  func()
	sleeper *sleeper // that it is part of, if any
}

// enlist adds a waiter, which may be notified before enlist returns.
func (t *timeline) enlist(w *waiter) {
	t.mu.Lock()
	heap.Push(&t.waiters, w)
	t.wakeLocked()
	pending := w.index >= 0
	overtakes := pending && w.seq < t.target
	t.eager = t.eager || pending && w.eager
	if pending && t.target == 0 && t.watcher != nil {
		t.target = w.seq
		go t.watcher()
	}
	seq := w.seq
	t.mu.Unlock()
	if overtakes {
		t.source.wake()
	}
	if pending {
		_ = t.source.poll(seq, waiting) // the watcher, or the next interrupt, tries again
	}
}

// dismiss removes a waiter, and reports whether it had not been notified.
func (t *timeline) dismiss(w *waiter) bool {
	t.mu.Lock()
	if w.index < 0 {
		t.mu.Unlock()
		return false
	}
	heap.Remove(&t.waiters, w.index)
	t.wakeLocked()
	watchesForNobody := t.target != 0 && len(t.waiters) == 0
	t.mu.Unlock()
	if watchesForNobody {
		t.source.wake()
	}
	return true
}

func (t *timeline) wakeWaiters() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wakeLocked()
}

// wakeLocked notifies whoever has an outcome. It loads the word after each
// store of wanted, to catch an advance that saw the earlier value.
func (t *timeline) wakeLocked() {
	for len(t.waiters) > 0 {
		if seq := t.waiters[0].seq; t.pending(seq) {
			if t.wanted.Store(seq); t.pending(seq) {
				return
			}
		}
		heap.Pop(&t.waiters).(*waiter).notify()
	}
	t.wanted.Store(0)
	if cap(t.waiters) > idleNodes {
		t.waiters = nil
	}
}

// watch is the one goroutine that sleeps in the driver for all of a timeline's waiters.
func (t *timeline) watch() {
	for last := uint64(0); ; {
		t.mu.Lock()
		seq, eager := t.wanted.Load(), t.eager
		t.target, t.eager = seq, false
		t.mu.Unlock()
		if seq == 0 {
			return
		}
		if seq != last {
			t.nap.Restart()
			last = seq
		}
		if eager && t.stream != nil && t.spinner.spin(context.Background(), time.Now(), t.wantedSettled) {
			continue
		}
		t.source.sleep(seq, &t.nap)
		_ = t.source.poll(seq, waiting) // tried again in the next round
	}
}

// wantedSettled polls for the first waiter, and reports whether it needs no more.
func (t *timeline) wantedSettled() bool {
	seq := t.wanted.Load()
	if seq != 0 {
		_ = t.source.poll(seq, waiting) // tried again
	}
	return !t.pending(seq)
}

// waiterHeap implements heap.Interface, with the lowest number first.
type waiterHeap []*waiter

func (h waiterHeap) Len() int           { return len(h) }
func (h waiterHeap) Less(i, j int) bool { return h[i].seq < h[j].seq }

func (h waiterHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *waiterHeap) Push(item any) {
	w := item.(*waiter)
	w.index = len(*h)
	*h = append(*h, w)
}

func (h *waiterHeap) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	(*h)[last], *h, w.index = nil, (*h)[:last], -1
	return w
}
