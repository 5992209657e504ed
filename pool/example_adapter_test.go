package pool_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidemark/tidemark/pool"
)

// An adapter supplies queues and signals, and gets streams, marks, events and calls.
func ExampleAdapter() {
	var adapter pool.Adapter = new(toy)
	device := sure(pool.NewDevice(adapter, pool.Config{}))
	defer device.Close()
	stream := sure(device.NewStream())
	okay(stream.Call(func() { fmt.Println("in order on", device.Info().Name) }))
	okay(stream.Sync(context.Background()))
	// Output: in order on toy:0
}

// A renamedToy has traits of its own.
type renamedToy struct{ toy }

func (r *renamedToy) Traits() pool.DeviceTraits {
	traits := r.toy.Traits()
	traits.Info.Name, traits.Context = "npu:0", 0xc0de
	return traits
}

func ExampleDeviceTraits() {
	device := sure(pool.NewDevice(new(renamedToy), pool.Config{}))
	defer device.Close()
	fmt.Printf("%s has context %#x\n", device.Info().Name, device.Native())
	// Output: npu:0 has context 0xc0de
}

// Signals are made in batches and reused.
func ExampleSignalKind() {
	kind := &pool.SignalKind{Batch: 8, New: func() (pool.NativeSignal, error) { return new(toySignal), nil }}
	device := (&toy{kind: kind}).open()
	defer device.Close()
	stream := sure(device.NewStream())
	for range 100 {
		okay(sure(stream.Mark()).Wait(context.Background()))
	}
	stats := device.Stats()
	fmt.Println(stats.SignalsCreated%8 == 0, stats.SignalsCreated < stats.Markers)
	// Output: true true
}

// A lostSignal is what a driver gives once its device is gone.
type lostSignal struct{ toySignal }

func (*lostSignal) Done() (bool, error) { return false, errors.New("toyQuery: device removed") }

// An error from Done fails the whole device.
func ExampleNativeSignal() {
	device := (&toy{kind: &pool.SignalKind{New: func() (pool.NativeSignal, error) { return new(lostSignal), nil }}}).open()
	defer device.Close()
	err := sure(sure(device.NewStream()).Mark()).Wait(context.Background())
	fmt.Println(errors.Is(err, pool.ErrDeviceLost), errors.Is(device.Err(), pool.ErrDeviceLost))
	// Output: true true
}

// A gate is a wait for a signal that the host completes.
func ExampleGateSignal() {
	var signal pool.GateSignal
	device := (&toy{submitted: func(op pool.Op) {
		if len(op.Waits) > 0 {
			signal = op.Waits[0].Signal.(pool.GateSignal)
		}
	}}).open()
	defer device.Close()
	gate := sure(sure(device.NewStream()).Hold())
	fmt.Println(signal.Done())
	gate.Open()
	// Output: false <nil>
}

// A trimmingToy would give its empty pages of signals back to the driver.
type trimmingToy struct {
	toy
	trimmed func()
}

func (t *trimmingToy) Trim() { t.trimmed() }

// About a second after a burst, idle signals are destroyed and Trim is called.
func ExampleTrimmer() {
	trimmed := make(chan struct{})
	adapter := &trimmingToy{trimmed: sync.OnceFunc(func() { close(trimmed) })}
	device := sure(pool.NewDevice(adapter, pool.Config{Limits: pool.Limits{IdleSignals: 1}}))
	defer device.Close()
	stream := sure(device.NewStream())
	gate := sure(stream.Hold())
	for range 50 {
		sure(stream.Mark())
	}
	gate.Open()
	<-trimmed
	stats := device.Stats()
	fmt.Println(stats.Signals < stats.SignalsCreated)
	// Output: true
}

// A borrowingToy knows another library's events by their handles.
type borrowingToy struct {
	toy
	foreign map[uintptr]*toySignal
}

func (b *borrowingToy) BorrowSignal(handle uintptr) (pool.NativeSignal, *pool.SignalKind, error) {
	if signal, ok := b.foreign[handle]; ok {
		return signal, b.kind, nil
	}
	return nil, nil, fmt.Errorf("%#x is no event", handle)
}

func ExampleSignalBorrower() {
	theirs := new(toySignal)
	device := sure(pool.NewDevice(&borrowingToy{foreign: map[uintptr]*toySignal{0x40: theirs}}, pool.Config{}))
	defer device.Close()
	event := sure(device.BorrowEvent(0x40))
	fmt.Println(event.Query())
	theirs.Store(new(time.Now()))
	fmt.Println(event.Query())
	// Output:
	// false <nil>
	// true <nil>
}

// A queue reports what its driver tells it of its own accord, such as a fault.
func ExampleHost() {
	var host pool.Host
	device := (&toy{wrap: func(q *toyQueue, config pool.QueueConfig) (pool.Queue, error) {
		host = config.Host
		return q, nil
	}}).open()
	defer device.Close()
	stream := sure(device.NewStream())

	host.Fail(errors.New("page fault"))
	_, err := stream.Mark()
	fmt.Println(errors.Is(err, pool.ErrDeviceLost))
	// Output: true
}
