package pool

import (
	"errors"
	"fmt"

	"github.com/tidemark/tidemark/hw/shm"
)

// A lease is a stream's hold on a lane, for as long as it has recordings of the
// event without an outcome. Its fields are under the event's lock.
type lease struct {
	stream     *Stream
	recordings int // zero once the lease has ended
	issued     shm.Point
	// The highest point and the latest mark among the records that succeeded.
	newest shm.Point
	mark   Mark
}

// record implements delegate. A host call finishes the recording in the page,
// and the mark stands after that call. So however this process learns that the
// stream has passed the mark, the others can already see it.
//
// Racing records may reach the stream out of the order of their points. That is
// harmless: a call is submitted after the records of all lower points began, so
// it follows all the work that they cover.
func (e *sharedEvent) record(s *Stream, flags Flags, once bool) (Mark, error) {
	if flags&External != 0 {
		return Mark{}, fmt.Errorf("%w: External: %w", ErrInvalidFlags, e.device.unsupported("graph capture of an interprocess event"))
	}
	l, at, err := e.reserve(s, once)
	if l == nil {
		return Mark{}, err
	}
	var mark Mark
	if err = s.Call(func() { e.finish(l, at) }); err == nil {
		var stamp *signal
		mark, stamp, err = s.record(flags)
		s.device.signals.release(stamp)
	}
	if err != nil {
		e.settle(l, at, nil)
		return Mark{}, err
	}
	published := e.publish(l, at, mark, once)
	mark.AfterFunc(func(err error) { e.settle(l, at, err) })
	if !published {
		return Mark{}, nil
	}
	return mark, nil
}

// reserve numbers a recording on s, which must be settled. Without a lease there is nothing to record.
func (e *sharedEvent) reserve(s *Stream, once bool) (*lease, shm.Point, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.refusal(); err != nil || once && e.page.Latest() != 0 {
		return nil, 0, err
	}
	if err := s.refusal(); err != nil {
		return nil, 0, err
	}
	l := e.leases[s]
	if l == nil {
		finished, err := e.page.Claim()
		if err != nil {
			return nil, 0, e.device.sharingError(err)
		}
		l = &lease{stream: s, issued: finished}
		e.leases[s] = l
		e.users++
	}
	l.recordings++
	l.issued++
	return l, l.issued, nil
}

func (e *sharedEvent) publish(l *lease, at shm.Point, mark Mark, once bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.page == nil {
		return true // the device has closed, and with it the event
	}
	// Of racing records on one stream, the later point wins.
	if l.newest = max(l.newest, at); mark.seq() >= l.mark.seq() {
		l.mark = mark
	}
	if !once {
		e.page.Publish(l.newest)
	} else if !e.page.PublishFirst(l.newest) {
		return false
	}
	e.ownPoint, e.ownMark = l.newest, l.mark
	return true
}

// finish runs in stream order. The call of a record that then failed may outlive its lease.
func (e *sharedEvent) finish(l *lease, at shm.Point) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.page != nil && l.recordings > 0 {
		e.page.Finish(at)
	}
}

// settle ends a recording: with the outcome of its mark, or with nil if it was never published.
func (e *sharedEvent) settle(l *lease, at shm.Point, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.page == nil {
		return
	}
	if err != nil {
		e.announceFailure(at, err)
	}
	if l.recordings--; l.recordings == 0 {
		e.page.Free(at)
		delete(e.leases, l.stream)
		e.leave()
	}
}

func (e *sharedEvent) announceFailure(at shm.Point, err error) {
	cause := shm.Failed
	for _, known := range sharedCauses {
		if errors.Is(err, known.err) {
			cause = known.cause
			break
		}
	}
	e.page.Fail(at, cause, err.Error())
}

// sharedCauses are the errors that still match in another process.
var sharedCauses = [...]struct {
	cause shm.Cause
	err   error
}{{shm.Lost, ErrDeviceLost}, {shm.Closed, ErrClosed}, {shm.Dead, ErrPeerGone}}
