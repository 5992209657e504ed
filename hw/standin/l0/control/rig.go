package control

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/l0"
)

// Require returns the stand-in, or skips the test if the process does not run over it.
func Require(tb testing.TB) *StandIn {
	tb.Helper()
	standIn, err := Load()
	if errors.Is(err, ErrAbsent) {
		tb.Skip(err)
	}
	must(tb, err)
	return standIn
}

// RequireIntel skips the test unless the process runs over Intel's driver with no device.
func RequireIntel(tb testing.TB) {
	tb.Helper()
	if os.Getenv("TIDEMARK_L0_NO_DEVICE") == "" {
		tb.Skip("not under hw/standin/run intel")
	}
}

// Complete plays the GPU for Intel's driver: it stores the value that a
// counter-based event waits for, and returns the counter's address.
func Complete(tb testing.TB, event l0.Event) *uint64 {
	tb.Helper()
	loader, err := ffi.Load("libze_loader.so.1")
	must(tb, err)
	find, err := loader.Func("zeEventCounterBasedGetDeviceAddress")
	must(tb, err)
	var value uint64
	var address uintptr
	if result := l0.Result(find.CallPtr(uintptr(event), uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&address)))); result != l0.Success {
		tb.Fatal(result)
	}
	counter := ffi.Pointer[uint64](address)
	atomic.StoreUint64(counter, value)
	return counter
}

// A Rig plays the runtime that owns a context and lends its lists.
type Rig struct {
	Driver  l0.Driver
	Device  l0.Device
	Context l0.Context
	tb      testing.TB
}

// NewRig creates a context for the device with the given index among those of
// all drivers. The rig's objects are destroyed when the test ends.
func NewRig(tb testing.TB, index int) *Rig {
	tb.Helper()
	drivers, err := l0.Drivers()
	must(tb, err)
	for _, driver := range drivers {
		devices, err := driver.Devices()
		must(tb, err)
		if index >= len(devices) {
			index -= len(devices)
			continue
		}
		context, err := driver.NewContext()
		must(tb, err)
		tb.Cleanup(func() { must(tb, context.Destroy()) })
		return &Rig{driver, devices[index], context, tb}
	}
	tb.Fatal("too few Level Zero devices")
	return nil
}

// List creates an immediate list on the compute queue.
func (r *Rig) List(flags l0.ListFlags, mode l0.Mode) l0.List {
	r.tb.Helper()
	group, err := r.Device.ComputeGroup()
	must(r.tb, err)
	list, err := r.Context.NewList(r.Device, l0.ListOptions{Group: group, Flags: flags, Mode: mode})
	must(r.tb, err)
	r.tb.Cleanup(func() { must(r.tb, list.Destroy()) })
	return list
}

// Event creates an ordinary event.
func (r *Rig) Event() l0.Event {
	r.tb.Helper()
	pool, err := r.Context.NewEventPool(r.Device, 1)
	must(r.tb, err)
	event, err := pool.NewEvent(0, l0.EventOptions{Signal: l0.ScopeHost})
	must(r.tb, err)
	r.tb.Cleanup(func() { must(r.tb, errors.Join(event.Destroy(), pool.Destroy())) })
	return event
}

// Words allocates host memory.
func (r *Rig) Words(count int) []uint64 {
	r.tb.Helper()
	words, err := r.Context.NewWords(count)
	must(r.tb, err)
	r.tb.Cleanup(func() { must(r.tb, r.Context.FreeWords(words)) })
	return words
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
