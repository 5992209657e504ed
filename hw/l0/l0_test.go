package l0_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFact[T comparable](t *testing.T, ask func() (T, error), want T) {
	t.Helper()
	if got, err := ask(); got != want || err != nil {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestErrorNamesCallAndResult(t *testing.T) {
	control.Require(t)
	control.NewRig(t, 0)
	const want = "zeEventHostSignal: ZE_RESULT_ERROR_INVALID_NULL_HANDLE" // from the validation layer
	if err := l0.Event(0).Signal(); !errors.Is(err, l0.InvalidNullHandle) || err.Error() != want {
		t.Errorf("error = %v, want %s", err, want)
	}
}

func TestWaitTakesUpToMaxWaits(t *testing.T) {
	control.Require(t)
	r := control.NewRig(t, 0)
	list, gates := r.List(l0.InOrder, l0.Asynchronous), make([]l0.Event, l0.MaxWaits)
	for i := range gates {
		gates[i] = r.Event()
	}
	if err := list.Wait(append(gates, gates[0])...); !errors.Is(err, l0.UnsupportedSize) {
		t.Errorf("one event too many gives %v", err)
	}
	must(t, list.Wait(gates...))
	for _, gate := range gates {
		wantFact(t, func() (bool, error) { return list.Synchronize(100 * time.Microsecond) }, false)
		must(t, gate.Signal())
	}
	wantFact(t, func() (bool, error) { return list.Synchronize(time.Minute) }, true)
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	defer control.Require(t).Instant()()
	r := control.NewRig(t, 0)
	list, event, word := r.List(l0.InOrder, l0.Asynchronous), r.Event(), &r.Words(1)[0]
	extension, err := r.Driver.WordWriter()
	must(t, err)
	writer, err := extension.For(list)
	must(t, err)
	for name, call := range map[string]func() error{
		"Signal":    func() error { return errors.Join(list.Signal(event), event.Reset()) },
		"Barrier":   func() error { return list.Barrier(0) },
		"Wait":      func() error { return errors.Join(event.Signal(), list.Wait(event, event), event.Reset()) },
		"Timestamp": func() error { return list.Timestamp(word, 0) },
		"Write":     func() error { return writer.Write(word, 1) },
		"Query":     func() error { _, err := event.Query(); return err },
		"Status":    func() error { return errors.Join(r.Device.Status(), r.Context.Status()) },
	} {
		if allocations := testing.AllocsPerRun(100, func() { must(t, call()) }); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}
