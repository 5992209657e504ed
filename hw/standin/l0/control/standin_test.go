package control

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
)

const patience = 30 * time.Second

var hostScope = l0.EventOptions{Signal: l0.ScopeHost}

// held returns an in-order list that waits for a gate.
func held(r *Rig) (l0.List, l0.Event) {
	list, gate := r.List(l0.InOrder, l0.Asynchronous), r.Event()
	must(r.tb, list.Wait(gate))
	return list, gate
}

// pending returns an event that a held list has yet to signal.
func pending(r *Rig) l0.Event {
	list, _ := held(r)
	event := r.Event()
	must(r.tb, list.Signal(event))
	return event
}

func newEventAt(r *Rig, o l0.EventOptions, indexes ...int) (pool l0.EventPool, event l0.Event, err error) {
	pool, err = r.Context.NewEventPool(r.Device, 2)
	for _, index := range indexes {
		event, err = pool.NewEvent(index, o)
	}
	return pool, event, err
}

// misuses holds, for each complaint of the stand-in, a call that earns it.
var misuses = map[string]func(r *Rig) error{
	"zeEventHostReset: a list has yet to signal":  func(r *Rig) error { return pending(r).Reset() },
	"zeEventHostSignal: a list has yet to signal": func(r *Rig) error { return pending(r).Signal() },
	"zeEventDestroy: a list has yet to signal":    func(r *Rig) error { return pending(r).Destroy() },
	"zeEventHostReset: a list has yet to wait":    func(r *Rig) error { _, gate := held(r); return gate.Reset() },
	"zeEventDestroy: a list has yet to wait":      func(r *Rig) error { _, gate := held(r); return gate.Destroy() },
	"the list has unfinished commands":            func(r *Rig) error { list, _ := held(r); return list.Destroy() },
	"signalled again without a reset":             func(r *Rig) error { return r.List(0, 0).Signal(pending(r)) },
	"event of another context":                    func(r *Rig) error { return r.List(0, 0).Wait(NewRig(r.tb, 0).Event()) },
	"memory of the context still exist":           func(r *Rig) error { r.Words(1); return r.Context.Destroy() },
	"not an aligned word in this context":         func(r *Rig) error { return r.List(0, 0).Timestamp(&NewRig(r.tb, 0).Words(1)[0], 0) },
	"index outside the pool":                      func(r *Rig) error { _, _, err := newEventAt(r, hostScope, 2); return err },
	"index already in use":                        func(r *Rig) error { _, _, err := newEventAt(r, hostScope, 1, 1); return err },
	"events of the pool still exist":              func(r *Rig) error { pool, _, _ := newEventAt(r, hostScope, 0); return pool.Destroy() },
	"used after its destruction":                  func(r *Rig) error { e := r.Event(); return errors.Join(e.Destroy(), e.Signal()) },
	"does not make writes visible to the host": func(r *Rig) error {
		_, event, _ := newEventAt(r, l0.EventOptions{Signal: l0.ScopeDevice}, 0)
		_, err := event.Query()
		return err
	},
	"a list has yet to write to the memory": func(r *Rig) error {
		list, _ := held(r)
		words := r.Words(1)
		return errors.Join(list.Timestamp(&words[0], 0), r.Context.FreeWords(words))
	},
	"a counter that loses its last owner": func(r *Rig) error {
		factory, _ := l0.CoreCounters()
		event, _ := factory.NewEvent(r.Context, r.Device, hostScope)
		waiter, _ := held(r)
		list := r.List(l0.InOrder, l0.Synchronous)
		return errors.Join(list.Signal(event), waiter.Wait(event), list.Destroy(), event.Destroy())
	},
	"two threads append to one list": func(r *Rig) error {
		list, gate := r.List(0, l0.Synchronous), r.Event()
		go func() { _ = list.Wait(gate) }()
		return list.Wait(gate)
	},
	"would ignore the in-order flag": func(r *Rig) error { return NewRig(r.tb, 1).List(l0.InOrder, 0).Barrier(0) },
	"would ignore the counter-based descriptor": func(r *Rig) error {
		old := NewRig(r.tb, 1)
		_, err := old.Context.NewCounterPool(old.Device, 1)
		return err
	},
}

func TestMisuseEndsTheProcess(t *testing.T) {
	Require(t)
	const chosen = "TIDEMARK_L0_MISUSE"
	if misuse, ok := misuses[os.Getenv(chosen)]; ok {
		t.Fatalf("survived, with error %v", misuse(NewRig(t, 0)))
	}
	for complaint := range misuses {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout="+patience.String())
		child.Env = append(os.Environ(), chosen+"="+complaint, "TIDEMARK_L0_DRIVERS=core:36,legacy:36")
		if output, err := child.CombinedOutput(); err == nil || !strings.Contains(string(output), complaint) {
			t.Errorf("want a failure that says %q, got %v:\n%.1000s", complaint, err, output)
		}
	}
}

func wantState(t *testing.T, event l0.Event, want bool) {
	t.Helper()
	timeout := patience
	if !want {
		timeout = time.Millisecond
	}
	if got, err := event.Synchronize(timeout); got != want || err != nil {
		t.Fatalf("signalled = %v, %v; want %v", got, err, want)
	}
}

func TestOnlyBarriersOrderAnOutOfOrderList(t *testing.T) {
	Require(t)
	r := NewRig(t, 0)
	list, words := r.List(0, l0.Asynchronous), r.Words(2)
	gate, signal, barrier := r.Event(), r.Event(), r.Event()
	must(t, errors.Join(list.Copy(words[:1], words[1:], 0, gate), list.Signal(signal), list.Barrier(barrier)))
	wantState(t, signal, true)
	wantState(t, barrier, false)
	must(t, gate.Signal())
	wantState(t, barrier, true)
}

func TestWaitKeepsTheStateOfACounterEvent(t *testing.T) {
	Require(t)
	r := NewRig(t, 0)
	factory, err := l0.CoreCounters()
	must(t, err)
	counter, err := factory.NewEvent(r.Context, r.Device, hostScope)
	must(t, err)
	wantState(t, counter, true)

	first, gate := held(r)
	waiter, second, after := r.List(l0.InOrder, l0.Asynchronous), r.List(l0.InOrder, l0.Asynchronous), r.Event()
	must(t, errors.Join(first.Signal(counter), waiter.Wait(counter), waiter.Signal(after), second.Signal(counter)))
	wantState(t, counter, true)
	wantState(t, after, false)
	must(t, gate.Signal())
	wantState(t, after, true)
	must(t, counter.Destroy())
}

func TestFailStrikesOnceAndIsCounted(t *testing.T) {
	standIn := Require(t)
	event := NewRig(t, 0).Event()
	disarm := standIn.Fail("zeEventHostReset", 2, l0.OutOfHostMemory)
	var errs [3]error
	calls := standIn.Count(func() { errs = [3]error{event.Reset(), event.Reset(), event.Reset()} })
	if !disarm() || errs[0] != nil || !errors.Is(errs[1], l0.OutOfHostMemory) || errs[2] != nil {
		t.Errorf("errors = %v, want only the second call to fail", errs)
	}
	if calls.Total() != 3 || calls["zeEventHostReset"] != 3 {
		t.Errorf("calls = %v, want 3 resets", calls)
	}
}
