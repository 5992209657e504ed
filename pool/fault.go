package pool

import (
	"cmp"
	"errors"
	"fmt"
)

// Err returns the device's fault, or nil.
func (d *Device) Err() error {
	if d.missing() {
		return errNilDevice
	}
	if fault := d.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Fail does what a driver's fault does: every mark not yet known done, every
// waiter and every later submission gets an error that matches both
// ErrDeviceLost and err. The first fault sticks. Gates are then opened, so work
// on the device may still run, but no call that has not started. A device that
// borrows one of this device's own queues fails too.
func (d *Device) Fail(err error) {
	if d.missing() {
		return
	}
	select {
	case <-d.freed:
		return
	default:
	}
	switch {
	case err == nil:
		err = ErrDeviceLost
	case !errors.Is(err, ErrDeviceLost):
		err = fmt.Errorf("%w: %s: %w", ErrDeviceLost, d.Info().Name, err)
	}
	lost := d.lose(err, nil)
	for _, device := range lost { // a gate of one may hold up the marks of another
		device.sealIfEnding()
	}
	for _, device := range lost {
		device.abort(device.Err())
	}
}

// abort fails every pending mark, and only then forces the gates.
func (d *Device) abort(cause error) {
	d.aborted.CompareAndSwap(nil, &cause)
	d.sealIfEnding()
	for _, s := range d.openStreams() {
		s.fail(cause) // a fault during a close must rouse its sleepers again
		s.forceGates()
	}
	d.failOutsiders(cause)
}

// ending is why the device's pending marks fail, if they do.
func (d *Device) ending() error {
	if cause := cmp.Or(d.fault.Load(), d.aborted.Load()); cause != nil {
		return *cause
	}
	return nil
}

// sealIfEnding must come before work is let through that should not have been,
// by forcing a gate or dropping a call: any stream may be waiting for that work,
// and the goroutine that ends the device may not have reached it yet.
func (d *Device) sealIfEnding() (ending bool) {
	cause := d.ending()
	if cause != nil && !d.allSealed.Load() {
		for _, s := range d.openStreams() {
			s.fail(cause)
		}
		d.allSealed.Store(true)
	}
	return cause != nil
}

// fail seals the stream and rouses whoever sleeps on it.
func (s *Stream) fail(cause error) {
	s.seal(cause)
	s.announceRoom()
	s.wake()
}

// driverError passes an adapter's error on, and fails the device if it says so.
func (d *Device) driverError(err error) error {
	if err == nil {
		return nil
	}
	return d.failIfLost(err)
}

func (d *Device) failIfLost(err error) error {
	if errors.Is(err, ErrDeviceLost) {
		d.Fail(err)
		return d.Err()
	}
	return err
}
