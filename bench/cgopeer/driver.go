//go:build cgopeer

package cgopeer

/*
#cgo noescape event_create
#cgo noescape event_elapsed
#cgo nocallback event_create
#cgo nocallback event_elapsed
#include <stdlib.h>
#include "driver.h"
*/
import "C"

import (
	"unsafe"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/ffi"
)

// A Driver is the calls of one context. It lives in C's memory until the process ends.
type Driver struct{ table *C.driver }

// Bind finds the calls in the library that context came from.
func Bind(context *cuda.Context) (*Driver, error) {
	api := context.API()
	enter, current := "cuCtxSetCurrent", C.handle(context.Handle)
	if api == cuda.HIP {
		enter, current = "hipSetDevice", C.handle(context.GPU)
	}
	library, err := ffi.Load(api.Libraries()...)
	if err != nil {
		return nil, err
	}
	table := (*C.driver)(C.calloc(1, C.size_t(unsafe.Sizeof(C.driver{}))))
	table.context = current
	for symbol, slot := range map[string]**[0]byte{
		enter:                             &table.enter,
		cuda.EventCreate.Symbol(api):      &table.create,
		cuda.EventDestroy.Symbol(api):     &table.destroy,
		cuda.EventRecord.Symbol(api):      &table.record,
		cuda.EventQuery.Symbol(api):       &table.query,
		cuda.EventSynchronize.Symbol(api): &table.synchronize,
		cuda.StreamWaitEvent.Symbol(api):  &table.wait,
		cuda.EventElapsedTime.Symbol(api): &table.elapsed,
		cuda.StreamWriteValue.Symbol(api): &table.write,
		cuda.LaunchKernel.Symbol(api):     &table.launch,
	} {
		function, err := library.Func(symbol)
		if err != nil {
			return nil, err
		}
		*slot = ffi.Pointer[[0]byte](function.Address)
	}
	return &Driver{table}, nil
}

func check(status C.int) error {
	if status == 0 {
		return nil
	}
	return cuda.Code(status)
}

// Create creates an event, and leaves the context current on the calling thread.
func (d *Driver) Create(flags cuda.EventFlags) (cuda.Event, error) {
	var event C.handle
	status := C.event_create(d.table, &event, C.unsigned(flags))
	return cuda.Event(event), check(status)
}

// Destroy frees an event.
func (d *Driver) Destroy(e cuda.Event) error { return check(C.event_destroy(d.table, C.handle(e))) }

// Record records an event on a stream.
func (d *Driver) Record(e cuda.Event, s cuda.Stream) error {
	return check(C.event_record(d.table, C.handle(e), C.handle(s)))
}

// Query reports whether an event has finished.
func (d *Driver) Query(e cuda.Event) (bool, error) {
	status := C.event_query(d.table, C.handle(e))
	if cuda.Code(status) == cuda.ErrNotReady {
		return false, nil
	}
	return status == 0, check(status)
}

// Synchronize waits for an event on the host.
func (d *Driver) Synchronize(e cuda.Event) error {
	return check(C.event_synchronize(d.table, C.handle(e)))
}

// Wait makes a stream wait for an event.
func (d *Driver) Wait(s cuda.Stream, e cuda.Event) error {
	return check(C.event_wait(d.table, C.handle(s), C.handle(e)))
}

// Elapsed returns the milliseconds between two timed events.
func (d *Driver) Elapsed(start, end cuda.Event) (float32, error) {
	var milliseconds C.float
	status := C.event_elapsed(d.table, &milliseconds, C.handle(start), C.handle(end))
	return float32(milliseconds), check(status)
}

// Steps is a set of driver calls.
type Steps int

// The steps, in the order in which a turn takes them.
const (
	Launch      Steps = C.LAUNCH
	Record      Steps = C.RECORD
	Write       Steps = C.WRITE
	Query       Steps = C.QUERY // the event must be done
	Synchronize Steps = C.SYNCHRONIZE
	Pass        Steps = C.PASS // the other stream waits for the event, and takes the same steps
)

// A Turn is the body of a loop in C.
type Turn struct {
	Steps         Steps
	Kernel        cuda.Function // with no parameters
	Stream, Other cuda.Stream
	Event         cuda.Event
	Word          cuda.DevicePtr
}

// Repeat takes n turns in one call of C.
func (d *Driver) Repeat(t Turn, n int) error {
	return check(C.repeat(d.table, C.long(n), C.int(t.Steps),
		C.handle(t.Kernel), C.handle(t.Stream), C.handle(t.Other), C.handle(t.Event), C.handle(t.Word)))
}
