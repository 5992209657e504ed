package pool

import (
	"sync"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// NewEvent makes an event without a device. It binds to the device of its first
// recording, and is that device's event from then on. Unlike [Device.NewEvent], it allocates.
func NewEvent(flags Flags) (Event, error) {
	if err := flags.check("NewEvent", eventFlags); err != nil {
		return Event{}, err
	}
	slot := new(ring.Node[eventState])
	slot.Value.attachment.Store(&attachment{delegate: &binding{flags: flags}})
	return Event{slot, uint64(flags | indirect)}, nil
}

// A binding passes an unbound event's calls to a device's event, once there is one.
type binding struct {
	flags    Flags
	event    atomic.Pointer[Event]
	mu       sync.Mutex // held to bind or release
	released bool
}

// bound returns the device's event behind an unbound one, or else e.
func (e Event) bound() Event {
	if e.flags()&indirect == 0 {
		return e
	}
	if a := e.attached(); a != nil {
		if b, ok := a.delegate.(*binding); ok && b.event.Load() != nil {
			return *b.event.Load()
		}
	}
	return e
}

func (b *binding) latest() (Mark, error) {
	event := b.event.Load()
	if event == nil {
		return Mark{}, nil
	}
	latest, err := event.latest()
	return latest.mark, err
}

func (b *binding) record(s *Stream, flags Flags, once bool) (Mark, error) {
	if err := s.refusal(); err != nil && b.event.Load() == nil {
		return Mark{}, err
	}
	event, err := b.bind(s.device)
	if err != nil {
		return Mark{}, err
	}
	return event.record(s, flags&recordFlags, once)
}

func (b *binding) bind(d *Device) (Event, error) {
	if event := b.event.Load(); event != nil {
		return *event, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released {
		return Event{}, ErrReleased
	}
	if b.event.Load() == nil {
		event, err := d.NewEvent(b.flags)
		if err != nil {
			return Event{}, err
		}
		b.event.Store(&event)
	}
	return *b.event.Load(), nil
}

func (b *binding) release() {
	b.mu.Lock()
	b.released = true
	b.mu.Unlock()
	if event := b.event.Load(); event != nil {
		_ = event.Release() // a hook may have released it
	}
}
