package pool

// Twins are Streams of one native queue, perhaps on different Devices. What holds up one holds up all.

import (
	"errors"
	"slices"
	"sync"

	"github.com/tidemark/tidemark/internal/pace"
)

// nativeQueues lists the process's open streams by their handles. Its lock is held to change any stream's twins.
var nativeQueues = struct {
	sync.Mutex
	streams map[uintptr][]*Stream
}{streams: map[uintptr][]*Stream{}}

// sameQueue reports whether a mark of other is already before all later work of s.
// Every marker is a barrier, so that holds on an out-of-order queue too.
func (s *Stream) sameQueue(other *Stream) bool {
	if other == s {
		return true
	}
	return (s.config.Borrowed || other.config.Borrowed) && s.traits.Native == other.traits.Native &&
		!s.traits.ThreadBound && s.device.traits.Info.Vendor == other.device.traits.Info.Vendor
}

// listNative adds a stream to nativeQueues, or removes it.
func (s *Stream) listNative(open bool) {
	handle := s.traits.Native
	if handle == 0 { // no handle, or a default stream, whose lazy marks are exact
		return
	}
	nativeQueues.Lock()
	defer nativeQueues.Unlock()
	streams := slices.DeleteFunc(nativeQueues.streams[handle], func(listed *Stream) bool { return listed == s })
	if open {
		streams = append(streams, s)
	}
	if nativeQueues.streams[handle] = streams; len(streams) == 0 {
		delete(nativeQueues.streams, handle)
	}
	s.twins.Store(nil)
	for _, listed := range streams {
		twins := slices.DeleteFunc(slices.Clone(streams), func(other *Stream) bool { return other == listed || !listed.sameQueue(other) })
		if len(twins) == 0 {
			listed.twins.Store(nil)
		} else {
			listed.twins.Store(&twins)
		}
	}
}

func (s *Stream) openTwins() []*Stream {
	if twins := s.twins.Load(); twins != nil {
		return *twins
	}
	return nil
}

// flushQueue comes before a gate, a wait or a call, which must hold up no earlier lazy mark.
func (s *Stream) flushQueue() error {
	if err := s.flush(false); err != nil {
		return err
	}
	return s.flushTwins()
}

func (s *Stream) flushTwins() error {
	for _, twin := range s.openTwins() {
		if err := s.flushTwin(twin); err != nil {
			return err
		}
	}
	return nil
}

// flushTwin does not sleep in the twin's full ring, where the end of s would not rouse it.
func (s *Stream) flushTwin(twin *Stream) error {
	for nap := (pace.Backoff{}); twin.owes(); nap.Sleep() {
		if err := s.refusal(); err != nil {
			return err
		}
		switch err := twin.flush(twin.reserver != nil); {
		case err == nil || twin.failed():
			return nil
		case errors.Is(err, errNoRoom):
			s.device.keeper.doubt()
		case !errors.Is(err, ErrClosed): // else its close sends the marker
			return err
		}
	}
	return nil
}

// owes reports whether a lazy mark's marker is still to reach the queue. A twin that owes none is left alone, locks and all.
func (s *Stream) owes() bool {
	owed := order(s.order.Load())&orderOwed != 0 || s.lastOwed.Load() > s.sent.Load()
	return owed && !s.mute.Load() && !s.failed()
}
