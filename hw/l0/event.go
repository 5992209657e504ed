package l0

import (
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
)

var (
	zeEventPoolCreate         = declare(&required, "zeEventPoolCreate")
	zeEventPoolDestroy        = declare(&required, "zeEventPoolDestroy")
	zeEventCreate             = declare(&required, "zeEventCreate")
	zeEventCounterBasedCreate = declare(&optional, "zeEventCounterBasedCreate")
	zeEventDestroy            = declare(&required, "zeEventDestroy")
	zeEventQueryStatus        = declare(&required, "zeEventQueryStatus")
	zeEventHostSynchronize    = declare(&required, "zeEventHostSynchronize")
	zeEventHostSignal         = declare(&required, "zeEventHostSignal")
	zeEventHostReset          = declare(&required, "zeEventHostReset")
)

// An EventPool is a ze_event_pool_handle_t.
type EventPool uintptr

// NewEventPool creates room for count ordinary events that the host can see.
func (c Context) NewEventPool(device Device, count int) (EventPool, error) {
	return c.newEventPool(device, count, nil)
}

// NewCounterPool is NewEventPool for counter-based events. A driver without
// ExtensionCounterPools makes ordinary ones and does not say so.
func (c Context) NewCounterPool(device Device, count int) (EventPool, error) {
	return c.newEventPool(device, count, &flagsDesc{header: header{stype: typeCounterPool}, flags: counterImmediate})
}

func (c Context) newEventPool(device Device, count int, next *flagsDesc) (pool EventPool, err error) {
	desc := &poolDesc{header: header{stype: typeEventPool, next: unsafe.Pointer(next)}, flags: poolHostVisible, count: uint32(count)}
	err = call(zeEventPoolCreate, uintptr(c), uintptr(unsafe.Pointer(desc)), 1, uintptr(unsafe.Pointer(&device)), uintptr(unsafe.Pointer(&pool)))
	return pool, err
}

// Destroy frees the pool, after its events.
func (p EventPool) Destroy() error { return call(zeEventPoolDestroy, uintptr(p)) }

// An Event is a ze_event_handle_t.
//
// An ordinary event starts unsignalled and must be reset between signals. A
// counter-based one starts complete, is signalled only by in-order lists, and
// takes a new state with each signal; waits appended earlier keep the old one.
type Event uintptr

// EventOptions say how an event synchronizes.
type EventOptions struct {
	Signal, Wait Scope
}

// NewEvent creates the event at an unused index of the pool.
func (p EventPool) NewEvent(index int, o EventOptions) (event Event, err error) {
	desc := &eventDesc{header: header{stype: typeEvent}, index: uint32(index), signal: o.Signal, wait: o.Wait}
	err = call(zeEventCreate, uintptr(p), uintptr(unsafe.Pointer(desc)), uintptr(unsafe.Pointer(&event)))
	return event, err
}

// A CounterFactory creates counter-based events that belong to no pool.
type CounterFactory struct {
	create *ffi.Func
	stype  structureType
}

// CoreCounters returns the factory of drivers with VersionCounterEvents, if the loader has it.
func CoreCounters() (CounterFactory, error) {
	if zeEventCounterBasedCreate.Address == 0 {
		return CounterFactory{}, check(zeEventCounterBasedCreate, uintptr(UnsupportedFeature))
	}
	return CounterFactory{zeEventCounterBasedCreate, typeCounterEvent}, nil
}

// ExtensionCounters returns the factory of drivers with ExtensionCounterEvents.
// It fails as unsupported if the loader wraps the driver's handles, since the
// loader could not dispatch the unwrapped events that the driver returns.
func (d Driver) ExtensionCounters() (CounterFactory, error) {
	create, err := d.function("zexCounterBasedEventCreate2")
	if err != nil {
		return CounterFactory{}, err
	}
	own, err := unwrap(handleDriver, d)
	if err == nil && own != d {
		err = check(create, uintptr(UnsupportedFeature))
	}
	return CounterFactory{create, typeCounterEventZex}, err
}

// NewEvent creates a counter-based event for immediate lists that the host can see.
func (f CounterFactory) NewEvent(context Context, device Device, o EventOptions) (event Event, err error) {
	desc := &counterEventDesc{header: header{stype: f.stype}, flags: counterImmediate | counterHostVisible, signal: o.Signal, wait: o.Wait}
	err = call(f.create, uintptr(context), uintptr(device), uintptr(unsafe.Pointer(desc)), uintptr(unsafe.Pointer(&event)))
	return event, err
}

// Destroy frees the event, once no list refers to it.
func (e Event) Destroy() error { return call(zeEventDestroy, uintptr(e)) }

// Query reports whether the event is signalled. Intel's driver does not report a lost device here.
func (e Event) Query() (bool, error) {
	return checkReady(zeEventQueryStatus, zeEventQueryStatus.Call(uintptr(e)))
}

// Synchronize is Query that first waits for at most timeout. Intel's driver spins meanwhile.
func (e Event) Synchronize(timeout time.Duration) (bool, error) {
	return checkReady(zeEventHostSynchronize, zeEventHostSynchronize.Call(uintptr(e), uintptr(max(timeout, 0))))
}

// Signal signals an ordinary event from the host.
func (e Event) Signal() error {
	return check(zeEventHostSignal, zeEventHostSignal.Call(uintptr(e)))
}

// Reset makes an ordinary event unsignalled. No list may still signal it or wait on it.
func (e Event) Reset() error {
	return check(zeEventHostReset, zeEventHostReset.Call(uintptr(e)))
}
