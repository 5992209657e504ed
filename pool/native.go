package pool

import "sync"

// BorrowEvent wraps another library's native event, which must outlive the
// result and every wait on it. The result can be queried, waited for and
// awaited by streams, and is always asked of the driver. Its Mark is done once
// the event has been seen done. It cannot be recorded. A wait spins briefly,
// whatever flags the native event has.
func (d *Device) BorrowEvent(native uintptr) (Event, error) {
	if err := d.enter(); err != nil {
		return Event{}, err
	}
	defer d.guard.leave()
	borrower, ok := d.adapter.(SignalBorrower)
	if !ok {
		return Event{}, d.unsupported("BorrowEvent")
	}
	sig, kind, err := borrower.BorrowSignal(native)
	if err != nil {
		return Event{}, d.driverError(err)
	}
	return d.acquire(0, borrowed{newAnchor(d, sig, kind, nil)})
}

type borrowed struct{ anchor *anchor }

func (b borrowed) latest() (Mark, error) { return b.anchor.mark(), nil }

func (b borrowed) record(*Stream, Flags, bool) (Mark, error) {
	return Mark{}, b.anchor.line.device.unsupported("recording a borrowed event")
}

func (borrowed) release() {}

// Native lends the native event or signal of the latest recording to another
// library, which may query it and wait on it. It is not reused until release is
// called, and is valid until then or the device's Close.
//
// Timed and External recordings always have one. Others have one only while
// they are pending and their marker is not a count; else the error matches
// errors.ErrUnsupported.
func (e Event) Native() (handle uintptr, release func(), err error) {
	e = e.bound()
	latest, sig, err := e.pinned()
	mark := latest.mark
	switch {
	case err != nil:
		return 0, nil, err
	case mark.line == nil || e.slot.Value.device == nil: // or unbound a moment ago
		return 0, nil, ErrNotRecorded
	case mark.captured() != nil:
		return 0, nil, errCapturedMark
	}
	d := e.slot.Value.device
	if sig == nil && mark.line.stream != nil && !mark.line.sealed() {
		sig = mark.line.stream.pin(mark.seq())
	}
	release = sync.OnceFunc(func() { d.signals.release(sig) })
	if err := d.enter(); err != nil {
		release()
		return 0, nil, err
	}
	defer d.guard.leave()
	if sig != nil {
		return sig.Value.native.Handle(), release, nil
	}
	if a := mark.anchor(); a != nil {
		return a.native.Handle(), release, nil
	}
	return 0, nil, d.unsupported("a native event for this recording")
}
