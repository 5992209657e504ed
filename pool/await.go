package pool

import (
	"errors"
	"time"

	"github.com/tidemark/tidemark/internal/pace"
)

// Await makes later work on the stream wait for marks of any stream or device.
// The host does not wait. If one of them fails, so do the stream's later marks,
// with its error; Await returns that error too if it is already known.
func (s *Stream) Await(marks ...Mark) error {
	if err := s.refusal(); err != nil {
		return err
	}
	s.traceAwait(marks)
	for len(marks) > 0 && marks[0].knownDone() {
		marks = marks[1:]
	}
	if len(marks) == 0 {
		return nil
	}
	list := waitLists.Get().(*waitList)
	defer list.free(s.device)
	if err := s.gather(list, marks); err != nil {
		return err
	}
	return s.sendWaits(list)
}

func (s *Stream) traceAwait(marks []Mark) {
	if hook := s.device.hooks.Await; hook != nil && !s.untraced {
		for _, m := range marks {
			hook(s, m)
		}
	}
}

// gather makes the stream wait for marks, but leaves the last few native dependencies in list.
func (s *Stream) gather(list *waitList, marks []Mark) error {
	for i := len(marks) - 1; i >= 0; i-- { // later marks of a stream tend to come later, and cover the others
		m := marks[i]
		if m.knownDone() || list.covers(m) {
			continue
		}
		if list.length == MaxWaits {
			if err := s.sendWaits(list); err != nil {
				return err
			}
		}
		if err := s.gatherOne(list, m); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) gatherOne(list *waitList, m Mark) error {
	if point := m.captured(); point != nil {
		return s.awaitCaptured(point)
	}
	other, seq := m.line.stream, m.seq()
	if other == nil || m.line.sealed() {
		return s.relay(m)
	}
	if other == s && !s.config.OutOfOrder {
		return nil
	}
	if other.unsent(seq) && s.sameQueue(other) { // a relay would have to send that marker too
		if err := s.flushQueue(); err != nil {
			return err
		}
	}
	if other.unsent(seq) {
		// The other stream's full queue must not make the host wait for long, if a relay can try again.
		relays := s.canRelay() || other.device != s.device
		if err := s.flushAwaited(other, relays); err != nil && relays {
			return s.relay(m)
		} else if err != nil {
			return err
		}
	}
	// A stream that relays may fail while its queue runs on, so the queue proves nothing.
	if other.device != s.device || other.relays.Load() > 0 && other != s {
		return s.relay(m)
	}
	if s.sameQueue(other) || other.look() >= seq {
		return nil
	}
	other.noteUsage(usageAwaited)
	wait, pin := other.dependency(seq, s.traits.AwaitsCounters)
	if pin == nil || s.traits.Synchronous {
		s.device.signals.release(pin)
		return s.relay(m)
	}
	if wait.Count == 0 && other.reserver != nil && other.observe(seq) { // one load
		s.device.signals.release(pin)
		return nil
	}
	list.add(m, wait, pin)
	return nil
}

// awaitPatience is far more than a lock or a courier is held up for at a queue that has room.
const awaitPatience = 500 * time.Millisecond

// flushAwaited sends the marker that other is owed. Where hardware is shared it is slow to
// give up: a marker that follows the gate of its own relay may stand behind that for ever.
func (s *Stream) flushAwaited(other *Stream, noWait bool) error {
	err := other.flush(noWait)
	if err == nil || !s.traits.SharesHardware || !other.traits.SharesHardware {
		return err
	}
	var nap pace.Backoff
	for began := time.Now(); errors.Is(err, errNoRoom) && s.refusal() == nil && time.Since(began) < awaitPatience; {
		nap.Sleep()
		err = other.flush(noWait)
	}
	return err
}

// sendWaits submits the list as one op, and empties it.
func (s *Stream) sendWaits(list *waitList) error {
	if list.length == 0 {
		return nil
	}
	defer list.clear(s.device)
	request := request{need: Need{Holding: true}}
	err := s.beginWaits(list, &request)
	if err == nil {
		request.unnumbered = !list.needsMarker()
		_, err = s.submit(&request)
	}
	if errors.Is(err, ErrCaptured) && allDone(list.marks[:list.length]) {
		return nil // a graph cannot depend on work outside it, and need not on finished work
	}
	return err
}

// beginWaits gives the list to a request, and first sends the marker that lazy marks are owed.
func (s *Stream) beginWaits(list *waitList, r *request) error {
	if err := s.flushQueue(); err != nil {
		return err
	}
	_, list.after = s.head()
	list.attach(r)
	return nil
}

func allDone(marks []Mark) bool {
	for _, m := range marks {
		if done, _ := m.Query(); !done {
			return false
		}
	}
	return true
}
