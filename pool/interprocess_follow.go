package pool

import (
	"fmt"

	"github.com/tidemark/tidemark/hw/shm"
)

// A follower is the timeline of one lane, for recordings that were made
// elsewhere. It has no watcher of its own: one serves all events of an exporter.
type follower struct {
	idleSource
	line  timeline
	event *sharedEvent

	// Under the event's lock.
	newest  shm.Point // the highest that a mark was made of
	watched bool
}

// follow returns a mark of a point. The caller holds mu.
func (e *sharedEvent) follow(at shm.Point) Mark {
	f := e.followers[at.Lane()]
	if f == nil {
		f = &follower{event: e}
		f.line.source, f.line.device, f.line.spinner.served = f, e.device, true
		if e.failure != nil {
			f.line.seal(e.failure)
		}
		e.followers[at.Lane()] = f
	}
	if at.Seq() > f.newest.Seq() {
		f.newest = at
		f.look()
	}
	return f.line.mark(at.Seq(), 0)
}

// poll implements source. Each waiter that enlists comes through here.
func (f *follower) poll(uint64, intent) error {
	f.event.mu.Lock()
	defer f.event.mu.Unlock()
	f.tend()
	return nil
}

func (f *follower) rouse() {
	f.event.mu.Lock()
	defer f.event.mu.Unlock()
	f.watched = false
	f.tend()
}

// tend looks, and has the lane watched while it has waiters.
func (f *follower) tend() {
	if f.event.page == nil || !f.look() || f.watched || f.line.wanted.Load() == 0 {
		return
	}
	f.watched = true
	f.event.page.Watch(f.rouse)
	f.look()
}

// look copies the lane's state to the timeline, and reports whether a mark is still pending.
func (f *follower) look() (pending bool) {
	if done, err := f.line.outcome(f.newest.Seq()); done || err != nil {
		return false
	}
	watermark, cause := f.event.page.Look(f.newest)
	f.line.advance(watermark)
	if cause != shm.Sound {
		f.line.seal(recorderError(cause, f.event.page.Reason(f.newest)))
	}
	return cause == shm.Sound && f.line.watermark() < f.newest.Seq()
}

// A foreignError is the failure of a recording in another process.
type foreignError struct {
	reason string
	kind   error // nil if unknown
}

func (e *foreignError) Error() string {
	return fmt.Sprintf("tidemark: the recording failed in the process that made it: %q", e.reason)
}

func (e *foreignError) Unwrap() error { return e.kind }

func recorderError(cause shm.Cause, reason string) error {
	if cause == shm.Dead && reason == "" {
		return fmt.Errorf("%w, and its recording had not finished", ErrPeerGone)
	}
	err := &foreignError{reason: reason}
	for _, known := range sharedCauses {
		if cause == known.cause {
			err.kind = known.err
		}
	}
	return err
}
