package cuda

import (
	"math"
	"time"

	"github.com/tidemark/tidemark/hw/ffi"
)

// An Event is a CUevent or a hipEvent_t.
type Event uintptr

// EventFlags are given when an event is created.
type EventFlags uint32

// The flags of an event. Only HIP has the last three.
const (
	EventBlockingSync    EventFlags = 1
	EventDisableTiming   EventFlags = 2
	EventNoSystemFence   EventFlags = 0x20000000
	EventReleaseToDevice EventFlags = 0x40000000
	EventReleaseToSystem EventFlags = 0x80000000
)

// external makes a record or a wait under capture a node of the graph.
const external = 1

// NewEvent creates an event.
func (c *Context) NewEvent(flags EventFlags) (Event, error) {
	event, err := c.create(EventCreate, EventDestroy, uintptr(flags))
	return Event(event), err
}

// BorrowEvent takes the handle of someone else's event.
func (d *Driver) BorrowEvent(handle uintptr) (Event, error) {
	return Event(handle), d.plausible(EventQuery, handle)
}

// DestroyEvent frees an event, pending or not, without waiting.
func (c *Context) DestroyEvent(e Event) error { return c.call(EventDestroy, uintptr(e)) }

// Record makes e stand for the work submitted to s so far.
func (d *Driver) Record(e Event, s Stream) error { return d.call(EventRecord, uintptr(e), uintptr(s)) }

// RecordExternal adds a node that records e to the graph that s is captured into.
func (d *Driver) RecordExternal(e Event, s Stream) error {
	return d.call(EventRecordWithFlags, uintptr(e), uintptr(s), external)
}

// WaitEvent holds the stream's later work until e's present recording has finished.
func (d *Driver) WaitEvent(s Stream, e Event) error {
	return d.call(StreamWaitEvent, uintptr(s), uintptr(e), 0)
}

// WaitExternal adds a node that waits for e to the graph that s is captured into.
func (d *Driver) WaitExternal(s Stream, e Event) error {
	return d.call(StreamWaitEvent, uintptr(s), uintptr(e), external)
}

// QueryEvent reports whether e's recording has finished. Outside [Driver.Relax]
// it invalidates any capture in global mode.
func (d *Driver) QueryEvent(e Event) (bool, error) { return d.query(EventQuery, uintptr(e)) }

// QueryEventRelaxed is QueryEvent between Relax and Restore, in fewer frames.
func (d *Driver) QueryEventRelaxed(e Event) (bool, error) {
	return d.queryRelaxed(EventQuery, uintptr(e))
}

// QueryTimedEvent is QueryEvent for a timed event that has been recorded. It
// asks for the time from e to itself, which HIP allows while e's stream is
// captured; a query would invalidate that capture, whatever the thread's mode.
func (d *Driver) QueryTimedEvent(e Event) (bool, error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	return d.readiness(EventElapsedTime, d.call(EventElapsedTime, frame.Address(0), uintptr(e), uintptr(e)))
}

// SynchronizeEvent waits for e's recording, asleep if e has EventBlockingSync.
func (d *Driver) SynchronizeEvent(e Event) error { return d.call(EventSynchronize, uintptr(e)) }

// Elapsed is the device time between two finished, timed events. The driver
// gives 24 significant bits.
func (d *Driver) Elapsed(start, end Event) (time.Duration, error) {
	frame := ffi.NewFrame()
	frame.Words[0] = 0
	err := d.call(EventElapsedTime, frame.Address(0), uintptr(start), uintptr(end))
	milliseconds := float64(math.Float32frombits(uint32(frame.Words[0])))
	frame.Free()
	return time.Duration(math.Round(milliseconds * float64(time.Millisecond))), err
}
