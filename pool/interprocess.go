package pool

import (
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark/tidemark/hw/shm"
)

// The errors of interprocess events. Match them with errors.Is.
var (
	ErrInvalidHandle = errors.New("tidemark: cannot import the event")
	ErrPeerGone      = errors.New("tidemark: the other process is gone")
)

// A sharedEvent is the delegate of an interprocess event, in the process that
// made it or in one that imported it. The two differ in nothing.
type sharedEvent struct {
	device *Device

	mu       sync.Mutex // never held around a submission or a wait
	page     *shm.Page  // nil once freed
	users    int        // the event until its Release, its leases, and followers that outlast it
	released bool
	failure  error // the device's

	leases    map[*Stream]*lease
	followers map[int]*follower // by lane
	// The last recording made through this event, in the page and in its stream.
	ownPoint shm.Point
	ownMark  Mark
}

func (d *Device) newSharedEvent(flags Flags) (Event, error) {
	page, err := shm.Create(d.Info().Vendor)
	if err != nil {
		return Event{}, d.sharingError(err)
	}
	return d.share(page, flags)
}

// ImportEvent opens an event that a process of the same user exported from a
// device of the same vendor. The result follows the latest recording of any
// process, and can itself be recorded and exported.
//
// A handle that cannot be opened gives ErrInvalidHandle. The error also matches
// ErrWrongDevice for another vendor's, ErrPeerGone if the exporter has ended or
// released the event, and fs.ErrPermission for another user's.
func (d *Device) ImportEvent(handle []byte) (Event, error) {
	if err := d.refusal(); err != nil {
		return Event{}, err
	}
	page, err := shm.Open(handle, d.Info().Vendor)
	switch {
	case err == nil:
		return d.share(page, Interprocess)
	case errors.Is(err, shm.ErrLimit), errors.Is(err, errors.ErrUnsupported):
		return Event{}, d.sharingError(err)
	case errors.Is(err, shm.ErrVendor):
		err = fmt.Errorf("%w: %w", err, ErrWrongDevice)
	case errors.Is(err, shm.ErrGone):
		err = fmt.Errorf("%w: %w", err, ErrPeerGone)
	}
	return Event{}, fmt.Errorf("%w on %s: %w", ErrInvalidHandle, d.Info().Name, err)
}

func (d *Device) sharingError(err error) error {
	switch {
	case errors.Is(err, shm.ErrLimit):
		return fmt.Errorf("%w: %w", ErrExhausted, err)
	case errors.Is(err, errors.ErrUnsupported):
		return d.unsupported("interprocess events")
	}
	return fmt.Errorf("tidemark: interprocess event on %s: %w", d.Info().Name, err)
}

// share makes an event of a page, which it owns from then on.
func (d *Device) share(page *shm.Page, flags Flags) (e Event, err error) {
	shared := &sharedEvent{device: d, page: page, users: 1, leases: map[*Stream]*lease{}, followers: map[int]*follower{}}
	if err = d.adopt(shared); err == nil {
		e, err = d.acquire(flags, shared)
	}
	if err != nil {
		shared.release()
	}
	return e, err
}

// Export returns a handle for [Device.ImportEvent] in another process. It can
// be imported until this event is released, its device closed or this process
// ended. The event must have the Interprocess flag, and a device.
func (e Event) Export() ([]byte, error) {
	e = e.bound()
	a := e.attached()
	switch {
	case e.flags()&Interprocess == 0 && e.live():
		return nil, fmt.Errorf("%w: Export needs an event made with Interprocess", ErrInvalidFlags)
	case a == nil:
		return nil, ErrReleased
	}
	if shared, ok := a.delegate.(*sharedEvent); ok {
		return shared.export()
	}
	return nil, fmt.Errorf("%w, so it has no device to be exported from", ErrNotRecorded)
}

func (e *sharedEvent) export() ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.refusal(); err != nil {
		return nil, err
	}
	handle, err := e.page.Handle()
	if err != nil {
		return nil, e.device.sharingError(err)
	}
	return handle, nil
}

// refusal is why the event has no page to use. The caller holds mu.
func (e *sharedEvent) refusal() error {
	switch {
	case e.released:
		return ErrReleased
	case e.page == nil:
		return e.device.refusal()
	}
	return nil
}

// latest implements delegate.
func (e *sharedEvent) latest() (Mark, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.refusal(); err != nil {
		return Mark{}, err
	}
	switch at := e.page.Latest(); at {
	case 0:
		return Mark{}, nil
	case e.ownPoint:
		return e.ownMark, nil
	default:
		return e.follow(at), nil
	}
}

// release implements delegate. Marks need no release, so the page stays until
// each that was handed out has its outcome.
func (e *sharedEvent) release() {
	var pending []Mark
	e.mu.Lock()
	if e.released = true; e.page != nil {
		e.page.Withdraw()
		for _, f := range e.followers {
			if f.look() {
				pending = append(pending, f.line.mark(f.newest.Seq(), 0))
			}
		}
	}
	e.users += len(pending)
	e.leave()
	e.mu.Unlock()
	for _, mark := range pending {
		mark.AfterFunc(func(error) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.leave()
		})
	}
}

// leave drops one user. The caller holds mu.
func (e *sharedEvent) leave() {
	if e.users--; e.users == 0 {
		e.free()
	}
}

func (e *sharedEvent) free() {
	if e.page != nil {
		for _, l := range e.leases { // at a Close, their recordings have ended but may not be settled
			e.page.Free(l.issued)
		}
		e.page.Close()
		e.page = nil
		e.device.disown(e)
	}
}

// fail implements outsider. Other processes learn of it before Fail or Close returns.
func (e *sharedEvent) fail(cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.page == nil || e.failure != nil {
		return
	}
	e.failure = cause
	for _, l := range e.leases {
		e.announceFailure(l.issued, cause)
	}
	for _, f := range e.followers {
		f.look()
		f.line.seal(cause)
	}
}

// close implements outsider.
func (e *sharedEvent) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.free()
}
