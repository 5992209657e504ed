package pool

import (
	"context"
	"fmt"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// An Event is a pooled, reusable handle to a mark, with the habits of CUDA and
// HIP events. It is passed by value. After Release every copy gives
// ErrReleased, and so does the zero Event.
type Event struct {
	slot *ring.Node[eventState]
	// key is the slot's generation when it was acquired, with the flags below.
	key uint64
}

const (
	generationShift = 8
	// indirect marks an event whose recording is kept by its attachment.
	indirect Flags = 1 << (generationShift - 1)
)

type eventState struct {
	generation atomic.Uint64 // raised by Release
	latest     atomic.Uint64 // an eventWord
	device     *Device       // nil in an unbound event
	attachment atomic.Pointer[attachment]
}

// An attachment is what a few events need beyond their slot. It is immutable.
type attachment struct {
	generation uint64 // one left by a racing user of an earlier generation is ignored
	delegate   delegate
	graphs     *graphEvent
}

// A delegate keeps the recording of an indirect event.
type delegate interface {
	latest() (Mark, error)
	record(s *Stream, flags Flags, once bool) (Mark, error)
	release()
}

// NewEvent takes an event from the pool. It takes every flag but External.
func (d *Device) NewEvent(flags Flags) (Event, error) {
	if d.missing() {
		return Event{}, errNilDevice
	}
	if err := flags.check("NewEvent", eventFlags); err != nil {
		return Event{}, err
	}
	if flags&Interprocess != 0 {
		return d.newSharedEvent(flags)
	}
	return d.acquire(flags, nil)
}

func (d *Device) acquire(flags Flags, delegate delegate) (Event, error) {
	if d.closed.Load() {
		return Event{}, d.refusal()
	}
	slot := d.events.Get()
	if slot == nil {
		return Event{}, fmt.Errorf("%w: %d live events on %s", ErrExhausted, d.limits.Events, d.Info().Name)
	}
	e := Event{slot, slot.Value.generation.Load()<<generationShift | uint64(flags)}
	if delegate != nil {
		e.key |= uint64(indirect)
		d.attachMu.Lock()
		slot.Value.attachment.Store(&attachment{generation: e.generation(), delegate: delegate})
		d.attachMu.Unlock()
	}
	if d.hooks.Create != nil {
		d.hooks.Create(e)
	}
	return e, nil
}

func (e Event) flags() Flags       { return Flags(e.key & (1<<generationShift - 1)) }
func (e Event) generation() uint64 { return e.key >> generationShift }

func (e Event) live() bool { return e.slot != nil && e.slot.Value.generation.Load() == e.generation() }

func (e Event) attached() *attachment {
	if e.slot == nil {
		return nil
	}
	if a := e.slot.Value.attachment.Load(); a != nil && a.generation == e.generation() && e.live() {
		return a
	}
	return nil
}

// Release returns the event to its pool at once. Waits under way finish as they would have.
func (e Event) Release() error {
	if e.slot == nil || !e.slot.Value.generation.CompareAndSwap(e.generation(), e.generation()+1) {
		return ErrReleased
	}
	state := &e.slot.Value
	if a := state.attachment.Load(); a != nil {
		e.detach(a)
	}
	d := state.device
	if d == nil {
		return nil
	}
	if state.word().index() != unarmed {
		state.clear()
	}
	if d.events.Put(e.slot) > idleNodes {
		d.keeper.kick()
	}
	if d.hooks.Release != nil {
		d.hooks.Release(e)
	}
	return nil
}

func (e Event) detach(a *attachment) {
	e.slot.Value.attachment.CompareAndSwap(a, nil)
	if a.delegate != nil {
		a.delegate.release()
	}
}

// Device returns the event's device. It is nil for a released event, and for one that is not yet bound.
func (e Event) Device() *Device {
	if e = e.bound(); !e.live() {
		return nil
	}
	return e.slot.Value.device
}

// Recorded reports whether the event has a recording.
func (e Event) Recorded() bool {
	latest, err := e.latest()
	return err == nil && latest.mark.line != nil
}

// Mark returns the event's latest recording, or the zero Mark if it has none.
func (e Event) Mark() (Mark, error) {
	latest, err := e.latest()
	if a := latest.mark.anchor(); a != nil && a.signal != nil {
		err = fmt.Errorf("%w: an External recording has no mark", ErrCaptured)
	}
	if err != nil {
		return failedTimeline(nil, err).mark(1, 0), err
	}
	return e.inManner(latest.mark.current()), nil
}

// inManner gives a mark the event's Blocking, which a recording made elsewhere lacks.
func (e Event) inManner(m Mark) Mark {
	if e.flags()&Blocking != 0 && m.line != nil {
		m.key |= blockingBit
	}
	return m
}

// Query reports whether the latest recording is done. An event that was never recorded is.
func (e Event) Query() (done bool, err error) {
	latest, err := e.latest()
	if err != nil {
		return false, err
	}
	if latest.mark.knownDone() {
		return true, nil
	}
	return latest.mark.current().poll(querying)
}

// Wait waits for the recording that is the latest when it is called.
func (e Event) Wait(ctx context.Context) error {
	latest, err := e.latest()
	if err != nil {
		return err
	}
	return e.inManner(latest.mark.current()).waitFor(ctx, e.bound().slot.Value.device)
}

// Block makes later work on s wait for the latest recording, on the device. It takes External.
func (e Event) Block(s *Stream, flags ...Flags) error {
	latest, err := e.latest()
	if err != nil {
		return err
	}
	all := merge(flags)
	if err := all.check("Block", External); err != nil {
		return err
	}
	switch a := latest.mark.anchor(); {
	case s.missing():
		return errNilStream
	case all&External != 0:
		return e.blockExternal(s)
	case a != nil:
		return a.block(s)
	}
	return s.Await(latest.mark)
}
