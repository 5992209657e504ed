package l0_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
)

// These tests run on Intel's own driver. It has no device, so nothing that is appended runs.

func TestIntelDescribesItself(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	version, err := r.Driver.Version()
	if err != nil || version < l0.VersionCounterEvents {
		t.Errorf("version = %v, %v", version, err)
	}
	extensions, err := r.Driver.Extensions()
	if !slices.Contains(extensions, l0.ExtensionCounterEvents) || !slices.Contains(extensions, l0.ExtensionCounterPools) {
		t.Errorf("extensions = %q, %v", extensions, err)
	}
	p, err := r.Device.Properties()
	if err != nil || !p.GPU || p.Name == "" || p.ClockHz < 1e6 || p.ClockBits < 32 || p.ClockBits > 64 {
		t.Errorf("properties = %+v, %v", p, err)
	}
	must(t, errors.Join(r.Device.Status(), r.Context.Status()))
}

func TestIntelDescribesAList(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	list := r.List(l0.InOrder, l0.Asynchronous)
	wantFact(t, list.Context, r.Context)
	wantFact(t, list.Device, r.Device)
	wantFact(t, list.Immediate, true)
	wantFact(t, list.Flags, l0.InOrder)
	wantFact(t, list.Mode, l0.Asynchronous)
	wantFact(t, list.Priority, l0.PriorityNormal)
	wantFact(t, r.List(0, l0.Synchronous).Mode, l0.Synchronous)
}

// complete plays the GPU: it stores the value that a counter-based event waits for.
func complete(t *testing.T, event l0.Event) {
	t.Helper()
	loader, err := ffi.Load("libze_loader.so.1")
	must(t, err)
	find, err := loader.Func("zeEventCounterBasedGetDeviceAddress")
	must(t, err)
	var value uint64
	var address uintptr
	if result := l0.Result(find.CallPtr(uintptr(event), uintptr(unsafe.Pointer(&value)), uintptr(unsafe.Pointer(&address)))); result != l0.Success {
		t.Fatal(result)
	}
	atomic.StoreUint64(ffi.Pointer[uint64](address), value)
}

func TestIntelMakesCounterEventsOfEveryGeneration(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	core, err := l0.CoreCounters()
	must(t, err)
	extension, err := r.Driver.ExtensionCounters(r.Context)
	must(t, err)
	pool, err := r.Context.NewCounterPool(r.Device, 1)
	must(t, err)
	defer func() { must(t, pool.Destroy()) }()
	o := l0.EventOptions{Signal: l0.ScopeHost, Wait: l0.ScopeDevice}

	for name, create := range map[string]func() (l0.Event, error){
		"core": func() (l0.Event, error) { return core.NewEvent(r.Context, r.Device, o) },
		"zex":  func() (l0.Event, error) { return extension.NewEvent(r.Context, r.Device, o) },
		"pool": func() (l0.Event, error) { return pool.NewEvent(0, o) },
	} {
		t.Run(name, func(t *testing.T) {
			event, err := create()
			must(t, err)
			wantFact(t, event.Query, true)
			if err := event.Reset(); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("Reset = %v; a counter-based event refuses it", err)
			}
			if err := r.List(0, l0.Asynchronous).Signal(event); !errors.Is(err, l0.InvalidArgument) {
				t.Errorf("Signal from an out-of-order list = %v", err)
			}
			list, stamp := r.List(l0.InOrder, l0.Asynchronous), &r.Words(1)[0]
			for range 2 {
				must(t, errors.Join(list.Timestamp(stamp, 0), list.Signal(event)))
				wantFact(t, event.Query, false)
				must(t, r.List(l0.InOrder, l0.Asynchronous).Wait(event))
				complete(t, event)
				wantFact(t, event.Query, true)
			}
			must(t, event.Destroy())
		})
	}
}

func TestIntelTakesEveryAppend(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	list, words, gate := r.List(0, l0.Asynchronous), r.Words(2), r.Event()
	writer, err := r.Driver.WordWriter(list)
	must(t, err)
	must(t, errors.Join(list.Wait(gate), list.Signal(r.Event()), list.Barrier(r.Event()), list.Timestamp(&words[0], r.Event()),
		list.Copy(words[:1], words[1:], r.Event(), gate), writer.Write(&words[1], 1)))

	wantFact(t, gate.Query, false)
	must(t, gate.Signal())
	wantFact(t, gate.Query, true)
	must(t, gate.Reset())
	wantFact(t, gate.Query, false)
}
