package pool

import "fmt"

// Mark returns the point after all work submitted so far, and before any later
// work. It takes a scope and Blocking.
func (s *Stream) Mark(flags ...Flags) (Mark, error) {
	if s.missing() {
		return s.failedMark(errNilStream), errNilStream
	}
	all := merge(flags)
	if err := all.check("Mark", markFlags); err != nil {
		return s.failedMark(err), err
	}
	mark, stamp, err := s.record(all)
	s.device.signals.release(stamp)
	if hook := s.device.hooks.Record; hook != nil && err == nil {
		hook(Event{}, mark)
	}
	return mark, err
}

// record sends or shares a marker. If it is timed, the caller must release the stamp.
// After an error the mark has failed too, so ignoring the error cannot give a false done.
func (s *Stream) record(flags Flags) (mark Mark, stamp *signal, err error) {
	flags |= s.device.forced
	if flags&Timing == 0 {
		if seq, ok := s.lastMarker(flags.scope()); ok {
			s.device.shared.Inc()
			return s.mark(seq, flags), nil, nil
		}
	}
	if s.onePacket {
		if seq, stamp, err := s.submitOne(flags.scope(), flags&Timing != 0, nil); err != nil {
			return s.failedMark(err), nil, err
		} else if seq != 0 {
			return s.mark(seq, flags), stamp, nil
		}
	}
	var request request
	flags.describe(&request.need)
	request.keepSignal = flags&Timing != 0
	seq, err := s.submit(&request)
	if request.captured && flags&uncaptured == 0 {
		mark, err = s.recordCaptured()
	} else {
		mark = s.mark(seq, flags)
	}
	if err != nil {
		return s.failedMark(err), nil, err
	}
	if !request.keepSignal {
		return mark, nil, nil
	}
	return mark, request.signal, nil
}

func (s *Stream) failedMark(err error) Mark {
	if s.missing() {
		return failedTimeline(nil, err).mark(1, 0)
	}
	_, issued := s.head()
	return failedTimeline(s, err).mark(issued+1, 0)
}

// Record makes the event follow the point after all work submitted to s so far.
// It takes a scope, and External.
func (e Event) Record(s *Stream, flags ...Flags) (err error) {
	_, err = e.record(s, merge(flags), false)
	return err
}

// RecordOnce records the event unless it has a recording.
func (e Event) RecordOnce(s *Stream) error {
	_, err := e.record(s, 0, true)
	return err
}

// record returns the new recording, or the zero Mark if once left the old one.
func (e Event) record(s *Stream, flags Flags, once bool) (mark Mark, err error) {
	if !e.live() {
		return Mark{}, ErrReleased
	}
	if err := flags.check("Record", recordFlags); err != nil {
		return Mark{}, err
	}
	d := e.slot.Value.device
	switch {
	case s.missing():
		return Mark{}, errNilStream
	case d != nil && d != s.device:
		return Mark{}, fmt.Errorf("%w: it is of %s, and cannot be recorded on %v", ErrWrongDevice, d.Info().Name, s)
	case flags&scopeFlags == 0:
		flags |= e.flags() & scopeFlags
	}
	flags |= e.flags() & (Timing | Blocking)
	var stamp *signal
	switch a := e.attached(); {
	case a != nil && a.delegate != nil:
		mark, err = a.delegate.record(s, flags, once)
	case e.flags()&indirect != 0:
		return Mark{}, ErrReleased
	case once && e.Recorded():
		return Mark{}, nil
	case flags&External != 0:
		mark, err = e.recordExternal(s)
	default:
		if mark, stamp, err = s.record(flags); err != nil {
			return Mark{}, err
		}
		err = e.publish(mark, stamp, once, s)
	}
	if d != nil && d.hooks.Record != nil && err == nil && mark.line != nil {
		d.hooks.Record(e, mark.current())
	}
	return mark, err
}
