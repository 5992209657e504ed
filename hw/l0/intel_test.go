package l0_test

import (
	"errors"
	"slices"
	"testing"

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

func TestIntelMakesCounterEventsOfEveryGeneration(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	core, err := l0.CoreCounters()
	must(t, err)
	extension, err := r.Driver.ExtensionCounters()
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
				control.Complete(t, event)
				wantFact(t, event.Query, true)
			}
			must(t, event.Destroy())
		})
	}
}

// A wait that has been appended does not keep the counter that it watches. The
// adapter holds awaited events for this reason, and the stand-in checks that it does.
func TestIntelKeepsACounterOnlyForItsListAndEvents(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	factory, err := l0.CoreCounters()
	must(t, err)
	finishOnce := func() (l0.Event, *uint64) {
		event, err := factory.NewEvent(r.Context, r.Device, l0.EventOptions{Signal: l0.ScopeHost})
		must(t, err)
		list, err := r.Context.NewList(r.Device, l0.ListOptions{Flags: l0.InOrder, Mode: l0.Asynchronous})
		must(t, err)
		must(t, list.Timestamp(&r.Words(1)[0], event))
		counter := control.Complete(t, event)
		must(t, list.Destroy())
		return event, counter
	}
	waiter := r.List(l0.InOrder, l0.Asynchronous)
	held, awaited := finishOnce()
	must(t, waiter.Wait(held))
	other, counter := finishOnce()
	if counter == awaited {
		t.Error("a counter was reused while an event referred to it")
	}
	must(t, errors.Join(other.Destroy(), held.Destroy()))
	if other, counter = finishOnce(); counter != awaited {
		t.Error("the driver now keeps a counter for a wait, so awaited events need not be held")
	}
	must(t, other.Destroy())
}

func TestIntelTakesEveryAppend(t *testing.T) {
	control.RequireIntel(t)
	r := control.NewRig(t, 0)
	list, words, gate := r.List(0, l0.Asynchronous), r.Words(2), r.Event()
	extension, err := r.Driver.WordWriter()
	must(t, err)
	writer, err := extension.For(list)
	must(t, err)
	must(t, errors.Join(list.Wait(gate), list.Signal(r.Event()), list.Barrier(r.Event(), gate), list.Timestamp(&words[0], r.Event()),
		list.Copy(words[:1], words[1:], r.Event(), gate), writer.Write(&words[1], 1)))

	wantFact(t, gate.Query, false)
	must(t, gate.Signal())
	wantFact(t, gate.Query, true)
	must(t, gate.Reset())
	wantFact(t, gate.Query, false)
}
