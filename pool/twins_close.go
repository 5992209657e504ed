package pool

// An own queue is destroyed by its stream, so its borrowers share that stream's end.

import "errors"

// What a stream of a lost device leaves in its queue. Greater is worse.
const (
	leftNothing = iota
	leftWork    // that may never finish
	leftCall    // that is stuck in the driver
)

// leave tells the owner of the queue, which may be on a device that is well.
func (s *Stream) leave(what uint64) {
	for _, twin := range s.openTwins() {
		raise(&twin.left, what)
	}
}

// borrowers are the streams that use the queue that s owns.
func (s *Stream) borrowers() []*Stream {
	if s.config.Borrowed {
		return nil
	}
	return s.openTwins()
}

// failBorrowers passes on a fault, which a driver may report only to the owner.
func (s *Stream) failBorrowers() {
	for _, twin := range s.borrowers() {
		if fault := s.device.Err(); fault != nil && twin.device.Err() == nil {
			twin.device.Fail(fault)
		}
	}
}

// closeQueue closes the borrowers, and then the queue unless one of them may still be using it.
func (s *Stream) closeQueue() (err error) {
	d := s.device
	s.failBorrowers() // those that came after the fault
	for _, twin := range s.borrowers() {
		err = errors.Join(err, twin.Close())
	}
	left := uint64(leftNothing)
	if !s.config.Borrowed {
		left = s.left.Load()
	}
	switch left {
	case leftCall:
		d.stuck.Store(true)
		return err
	case leftWork:
		d.stranded.Store(true)
	}
	s.listNative(false) // the driver may give the handle to a new queue
	if closed := s.queue.Close(d.Err() != nil || left == leftWork); d.Err() == nil {
		err = errors.Join(err, d.driverError(closed))
	}
	return err
}
