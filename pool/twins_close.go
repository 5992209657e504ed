package pool

// An own queue is destroyed by its stream, so its borrowers share that stream's end.

import (
	"errors"
	"slices"
)

// borrowers are the streams that use the queue that s owns.
func (s *Stream) borrowers() []*Stream {
	if s.config.Borrowed {
		return nil
	}
	return s.openTwins()
}

// owners holds the stream whose queue s borrows, if there is one.
func (s *Stream) owners() []*Stream {
	return slices.DeleteFunc(slices.Clone(s.openTwins()), func(twin *Stream) bool { return twin.config.Borrowed })
}

// lose gives a fault to d and to the devices that borrow its queues, since a
// driver may tell only the owner. It returns lost with those devices added.
func (d *Device) lose(fault error, lost []*Device) []*Device {
	if slices.Contains(lost, d) {
		return lost
	}
	d.fault.CompareAndSwap(nil, &fault)
	lost = append(lost, d)
	for _, s := range d.openStreams() {
		for _, borrower := range s.borrowers() {
			lost = borrower.device.lose(d.Err(), lost)
		}
	}
	return lost
}

// inheritFault is for a borrower that was listed after its owner's fault.
func (s *Stream) inheritFault() {
	for _, owner := range s.owners() {
		if fault := owner.device.Err(); fault != nil {
			owner.device.Fail(fault)
		}
	}
}

// desert tells the owner, whose device may be well, that s closes without having drained.
func (s *Stream) desert() {
	for _, owner := range s.owners() {
		owner.holdsMu.Lock()
		owner.deserters = append(slices.DeleteFunc(owner.deserters, (*Stream).outOfDriver), s)
		owner.holdsMu.Unlock()
	}
}

// outOfDriver reports whether no call is left that the stream's close gave up on.
func (s *Stream) outOfDriver() bool {
	if !s.device.stuck.Load() {
		return true
	}
	if s.guard.users.Load() != guardShut || !s.submitMu.TryLock() {
		return false
	}
	s.submitMu.Unlock()
	return true
}

// forgetDeserters drops those that can submit no more. It reports whether there were any, and whether any are left.
func (s *Stream) forgetDeserters() (some, stuck bool) {
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	some = len(s.deserters) > 0
	s.deserters = slices.DeleteFunc(s.deserters, (*Stream).outOfDriver)
	return some, len(s.deserters) > 0
}

// closeQueue closes the borrowers, and then the queue unless a call of theirs may still be using it.
func (s *Stream) closeQueue() (err error) {
	d := s.device
	for _, borrower := range s.borrowers() {
		err = errors.Join(err, borrower.Close())
	}
	undrained, stuck := s.forgetDeserters()
	if stuck {
		d.stuck.Store(true)
		return err
	}
	if undrained {
		d.stranded.Store(true)
	}
	s.listNative(false) // the driver may give the handle to a new queue
	if closed := s.queue.Close(d.Err() != nil || undrained); d.Err() == nil {
		err = errors.Join(err, d.driverError(closed))
	}
	return err
}
