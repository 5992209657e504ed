package queuetest

import (
	"errors"
	"strings"
	"sync"

	"github.com/tidemark/tidemark/pool"
)

var borrowCases = []testCase{
	{"borrow/queue-stays-the-callers", plain, borrowedQueueStays},
	{"borrow/orders-with-own-streams", plain, func(r *rig) { pingPong(r, r.borrow(r.queue()), r.streamOn(r.device)) }},
	{"borrow/own-queue-outlasts-its-borrower", plain, ownQueueOutlastsBorrower},
	{"borrow/native-event-is-lent-and-borrowed", plain, nativeEventIsLent},
}

func borrowedQueueStays(r *rig) {
	queue, work := r.queue(), r.work()
	for i := range 3 {
		s := r.borrow(queue)
		equal("Native", s.Native(), queue.Native)
		gate := r.hold(s)
		ok(work.Store(s, i, 1))
		marks := []point{must(s.Mark()), s.LazyMark()}
		r.stuck(marks...)
		gate.Open()
		ok(s.Close())
		done(marks...)
		equal("the word written before Close", work.Load(i), 1)
		is("Mark", errOf(s.Mark()), pool.ErrClosed)
	}
}

func ownQueueOutlastsBorrower(r *rig) {
	r.queue() // the device can borrow
	for i := range r.size(20, 200) {
		var appending sync.Mutex
		d := r.another()
		own := must(d.NewStream(pool.WithLock(&appending)))
		if own.Native() == 0 {
			skipf("its own queues have no handles")
		}
		borrower := must(d.BorrowStream(own.Native(), pool.WithLock(&appending)))
		lazy := borrower.LazyMark()
		if i%2 == 0 {
			ok(own.Close())
			is("Mark", errOf(borrower.Mark()), pool.ErrClosed)
		}
		ok(d.Close())
		done(lazy)
	}
}

// A timed recording always has a native event, which plays another library's.
func nativeEventIsLent(r *rig) {
	producer, consumer := r.stream(), r.stream()
	gate := r.hold(producer)
	lender := r.recorded(producer, pool.Timing)
	handle, release, err := lender.Native()
	ok(err)
	r.atEnd(freeingNative, release)
	ok(lender.Release())

	borrowed, err := r.device.BorrowEvent(handle)
	if errors.Is(err, errors.ErrUnsupported) {
		require(strings.Contains(err.Error(), "BorrowEvent") && strings.Contains(err.Error(), r.device.Info().Name),
			"%q does not name the feature and the device", err)
		skipf("%v", err)
	}
	ok(err)
	ok(borrowed.Block(consumer))
	after := must(consumer.Mark())
	r.stuck(borrowed, after)
	gate.Open()
	r.wait(after, borrowed)

	r.hold(producer)
	for range 100 {
		r.stamp(producer) // none of these may take the lent event
	}
	done(borrowed)
	ok(borrowed.Release())
}
