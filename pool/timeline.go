package pool

import (
	"sync"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/internal/pace"
)

// A timeline is a watermark and those who wait on it. Each stream has one, and
// so has anything else that marks can point into.
type timeline struct {
	// word is the watermark shifted left by one, with the sealed bit below. A
	// sealed word never changes, so a mark is done or failed, and never both.
	word atomic.Uint64
	_    [120]byte // a queue's processor reads the next fields after every op

	source source
	stream *Stream
	device *Device               // nil only for some that failed from the start
	cause  atomic.Pointer[error] // stored before the seal
	// wanted is the lowest number that a waiter needs, or zero. A waiter stores
	// it and then looks at the device; an advance stores word and then loads it.
	// So one of the two sees the other, and no wake-up is lost.
	wanted atomic.Uint64
	_      [8]byte // the rest is written by waiters, and stays off the queries' line

	spinner  spinner
	mu       sync.Mutex
	waiters  waiterHeap
	channels map[uint64]chan struct{} // of Mark.Done
	target   uint64                   // what the watcher sleeps for; zero without a watcher
	watcher  func()                   // watch, bound once; nil if the source advances by itself
	eager    bool                     // a waiter asked the watcher to spin
	nap      pace.Backoff             // the watcher's
}

const sealedBit = 1

// A source is what moves a timeline.
type source interface {
	// poll looks, without waiting, whether seq has finished, and advances or
	// seals the timeline. An error concerns only this attempt.
	poll(seq uint64, why intent) error
	// sleep returns when seq may have finished or wake was called.
	sleep(seq uint64, nap *pace.Backoff)
	wake()
}

// An idleSource has nothing to look at.
type idleSource struct{}

func (idleSource) poll(uint64, intent) error         { return nil }
func (idleSource) sleep(_ uint64, nap *pace.Backoff) { nap.Sleep() }
func (idleSource) wake()                             {}

// An intent tells a source why it is being polled.
type intent uint8

const (
	querying intent = iota
	waiting
)

// failedTimeline returns a timeline on which every mark has failed.
func failedTimeline(s *Stream, err error) *timeline {
	t := &timeline{stream: s, device: s.Device()}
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

func (t *timeline) pending(seq uint64) bool {
	word := t.word.Load()
	return seq > word>>1 && word&sealedBit == 0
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
