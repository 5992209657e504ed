package pool

import (
	"container/heap"
	"sync"

	"go.uber.org/atomic"
)

// A timeline is a watermark and those who wait on it. Each stream has one, and
// so has anything else that marks can point into.
type timeline struct {
	// word is the watermark shifted left by one, with the sealed bit below. A
	// sealed word never changes, so a mark is done or failed, and never both.
	word   atomic.Uint64
	source source
	stream *Stream
	cause  atomic.Pointer[error] // stored before the seal
	// wanted is the lowest number that a waiter needs, or zero. A waiter stores
	// it and then looks at the device; an advance stores word and then loads it.
	// So one of the two sees the other, and no wake-up is lost.
	wanted atomic.Uint64
	_      [16]byte // the rest is written by waiters, and stays off the queries' line

	mu       sync.Mutex
	waiters  waiterHeap
	channels map[uint64]chan struct{} // of Mark.Done
	target   uint64                   // what the watcher sleeps for; zero without a watcher
	watcher  func()                   // watch, bound once; nil if the source advances by itself
	nap      backoff                  // the watcher's
}

const sealedBit = 1

// A source is what moves a timeline.
type source interface {
	// poll looks, without waiting, whether seq has finished, and advances or
	// seals the timeline. An error concerns only this attempt.
	poll(seq uint64, why intent) error
	// sleep returns when seq may have finished or wake was called.
	sleep(seq uint64, nap *backoff)
	wake()
}

// An intent tells a source why it is being polled.
type intent uint8

const (
	querying intent = iota
	waiting
)

// failedTimeline returns a timeline on which every mark has failed.
func failedTimeline(s *Stream, err error) *timeline {
	t := &timeline{stream: s}
	t.seal(err)
	return t
}

func (t *timeline) watermark() uint64 { return t.word.Load() >> 1 }

func (t *timeline) sealed() bool { return t.word.Load()&sealedBit != 0 }

// outcome tells what is known of seq, without looking at the device.
func (t *timeline) outcome(seq uint64) (done bool, err error) {
	word := t.word.Load()
	if seq <= word>>1 {
		return true, nil
	}
	if word&sealedBit != 0 {
		return false, *t.cause.Load()
	}
	return false, nil
}

// advance raises the watermark to seq. It returns false if the timeline is sealed.
func (t *timeline) advance(seq uint64) bool {
	for {
		word := t.word.Load()
		switch {
		case word&sealedBit != 0:
			return false
		case seq <= word>>1:
			return true
		case t.word.CompareAndSwap(word, seq<<1):
			if wanted := t.wanted.Load(); wanted != 0 && wanted <= seq {
				t.wakeWaiters()
			}
			return true
		}
	}
}

// seal fails every mark above the watermark. The first cause sticks.
func (t *timeline) seal(cause error) {
	t.cause.CompareAndSwap(nil, &cause)
	for word := t.word.Load(); word&sealedBit == 0; word = t.word.Load() {
		t.word.CompareAndSwap(word, word|sealedBit)
	}
	t.wakeWaiters()
}

// A waiter is told once that its mark is done or has failed. Its notify runs
// under the timeline's lock, and must not block.
type waiter struct {
	seq    uint64
	index  int // in the heap, or -1
	notify func()
}

// enlist adds a waiter, which may be notified before enlist returns.
func (t *timeline) enlist(w *waiter) {
	t.mu.Lock()
	heap.Push(&t.waiters, w)
	t.wakeLocked()
	pending := w.index >= 0
	overtakes := pending && w.seq < t.target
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
	defer t.mu.Unlock()
	if w.index < 0 {
		return false
	}
	heap.Remove(&t.waiters, w.index)
	t.wakeLocked()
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
		t.wanted.Store(t.waiters[0].seq)
		if done, err := t.outcome(t.waiters[0].seq); !done && err == nil {
			return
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
		seq := t.wanted.Load()
		t.target = seq
		t.mu.Unlock()
		if seq == 0 {
			return
		}
		if seq != last {
			t.nap, last = 0, seq
		}
		t.source.sleep(seq, &t.nap)
		_ = t.source.poll(seq, waiting) // tried again in the next round
	}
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
