package pool

import "errors"

// LazyMark returns a point no earlier than here, without a driver call: it takes
// the number of the next marker, which many lazy marks share. That marker is
// sent by the next Mark, Flush, Hold, Await or Call, by a wait, or by repeated
// queries. Work that the caller submits natively before then holds it up.
//
// Where only the caller may submit, it is an exact mark and costs as much: on a default
// stream of CUDA or HIP, and on a Level Zero list that the caller appends to without [WithLock].
//
// A lazy mark does not cover captured work: Flush before a capture begins.
func (s *Stream) LazyMark() Mark {
	if s.missing() {
		return s.failedMark(errNilStream)
	}
	if s.exactOnly.Load() {
		mark, stamp, _ := s.record(0) // the mark carries the error
		s.device.signals.release(stamp)
		return mark
	}
	for {
		word, issued := s.head()
		next := word | orderOwed | orderFresh
		if s.reserver != nil {
			position, open := s.position()
			if open && word&orderClosed == 0 && word.covers(position, ScopeSystem) && !s.failed() {
				return s.mark(issued, 0)
			}
			next = next.withFloor(position)
		}
		if word&orderClosed != 0 {
			return s.failedMark(s.refusal())
		}
		if next == word || s.swapOrder(word, next) {
			if s.exactOnly.Load() { // handOut stores that and then looks at the order, so one of us sees the other
				s.sendLastLazyMarker()
			}
			return s.mark(issued+1, 0)
		}
	}
}

// Flush sends the marker that lazy marks are owed, if there are any.
func (s *Stream) Flush() error {
	if err := s.refusal(); err != nil {
		return err
	}
	return s.flush(false)
}

func (s *Stream) flush(noWait bool) error {
	if word, issued := s.head(); word&orderOwed == 0 && s.sent.Load() >= issued {
		return nil
	}
	err := s.sendOwed(noWait, false)
	if errors.Is(err, errMayWait) && s.catchUp(fewQuestions) { // a finished marker may show that there is room
		err = s.sendOwed(noWait, false)
	}
	if errors.Is(err, errMayWait) {
		return s.courier.flush(s)
	}
	return err
}

func (s *Stream) sendOwed(noWait, byCourier bool) error {
	request := request{need: Need{Scope: ScopeSystem, Lazy: true, NoWait: noWait}, ifOwed: true, byCourier: byCourier}
	request.unnumbered = order(s.order.Load())&orderOwed == 0 // the marker has its number, and its call is under way or has failed
	_, err := s.submit(&request)
	s.deferred.Store(0)
	return err
}

// handOut precedes the user's own appends. Where ours must not overlap those, it ends lazy marking.
func (s *Stream) handOut() {
	if s.mustHandOut.Load() {
		s.exactOnly.Store(true)
		s.sendLastLazyMarker()
		s.mustHandOut.Store(false) // only now, or a second caller could append during the flush
	}
}

// sendLastLazyMarker must not leave the marker to a query. Nor may the stream fail
// alone: it would drop its calls, and let through the streams that wait for them.
func (s *Stream) sendLastLazyMarker() {
	if err := s.flush(false); err != nil && !errors.Is(err, ErrClosed) && !s.failed() {
		s.device.Fail(err)
	}
}

// unsent reports whether seq is the number of a lazy mark whose marker has not reached the queue.
func (s *Stream) unsent(seq uint64) bool {
	if s.reserver == nil {
		return seq > s.sent.Load()
	}
	if order(s.order.Load())&orderOwed == 0 {
		return false
	}
	_, issued := s.head()
	return seq > issued
}

// maxDeferred is how many queries may pass before the marker is sent.
const maxDeferred = 16

// nudge sends an owed marker if there is room. A query holds back while lazy
// marks keep coming, so that a loop of launch, LazyMark and Query still batches.
func (s *Stream) nudge(why intent) error {
	if word := order(s.order.Load()); why == querying && word&orderFresh != 0 && s.deferred.Inc() < maxDeferred {
		s.swapOrder(word, word&^orderFresh)
		return nil
	}
	err := s.flush(true)
	if err == nil || s.failed() {
		return nil // until the seal, a mark of a failing stream may still finish
	}
	s.device.keeper.doubt() // and where no watcher tries again, the keeper does
	for _, passing := range [...]error{errNoRoom, ErrCaptured, ErrClosed, ErrExhausted} {
		if errors.Is(err, passing) {
			return nil // the marker comes later, or the seal does
		}
	}
	return err
}
