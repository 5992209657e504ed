package pool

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
