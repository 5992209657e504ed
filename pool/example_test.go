package pool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// okay ends an example on an error, and sure does so for a call that also returns a value.
func okay(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func sure[T any](value T, err error) T {
	okay(err)
	return value
}

// A fault reaches every mark that is not yet known done.
func ExampleDevice() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream := sure(device.NewStream())
	sure(stream.Hold())
	mark := sure(stream.Mark())

	device.Fail(errors.New("the watchdog gave up"))
	fmt.Println(errors.Is(mark.Wait(context.Background()), pool.ErrDeviceLost))
	// Output: true
}

func ExampleInfo() {
	for _, info := range tidemark.Devices() {
		if info.Vendor == "cpu" {
			fmt.Println(info.Name, info.Variants)
		}
	}
	// Output: cpu [default signal]
}

// One stream waits for another on the device, and the host only for the end.
func ExampleStream() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	upload, compute := sure(device.NewStream()), sure(device.NewStream())

	okay(upload.Call(func() { fmt.Println("uploaded") }))
	okay(compute.Await(sure(upload.Mark())))
	okay(compute.Call(func() { fmt.Println("computed") }))
	okay(compute.Sync(context.Background()))
	// Output:
	// uploaded
	// computed
}

func ExampleStreamOption() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	fmt.Println(sure(device.NewStream(pool.WithName("decode"), pool.WithPriority(1), pool.WithDepth(512))))
	// Output: stream "decode" on cpu
}

// A runtime that submits to the native queue under a lock gives that lock to the stream.
func ExampleLocker() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	var submitting sync.Mutex
	stream := sure(device.NewStream(pool.WithLock(&submitting)))

	submitting.Lock()
	fmt.Println("the runtime launches on stream.Native()")
	submitting.Unlock()
	okay(sure(stream.Mark()).Wait(context.Background())) // Mark takes the lock itself
	// Output: the runtime launches on stream.Native()
}

// A mark is a value: copy it and keep it for as long as you like.
func ExampleMark() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream := sure(device.NewStream())
	gate := sure(stream.Hold()) // in place of a long kernel

	mark := sure(stream.Mark())
	fmt.Println(mark.Query())
	gate.Open()
	<-mark.Done()
	fmt.Println(mark.Query())
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleGate() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream := sure(device.NewStream())

	var input string
	gate := sure(stream.Hold())
	okay(stream.Call(func() { fmt.Println(input) }))
	input = "written after the work was queued"
	gate.Open()
	okay(stream.Sync(context.Background()))
	// Output: written after the work was queued
}

func ExampleEvent() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream := sure(device.NewStream())
	start, end := sure(device.NewEvent(pool.Timing)), sure(device.NewEvent(pool.Timing))

	okay(start.Record(stream))
	okay(stream.Call(func() { time.Sleep(2 * time.Millisecond) }))
	okay(end.Record(stream))
	okay(end.Wait(context.Background()))
	fmt.Println(sure(start.Elapsed(end)) >= time.Millisecond)
	okay(errors.Join(start.Release(), end.Release()))
	// Output: true
}

func ExampleFlags() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream := sure(device.NewStream())

	// Only other streams will read the results, and a host that waits will not spin.
	_, err := stream.Mark(pool.ReleaseToDevice | pool.Blocking)
	fmt.Println(err)
	_, err = stream.Mark(pool.ReleaseToDevice | pool.NoFence)
	fmt.Println(errors.Is(err, pool.ErrInvalidFlags))
	// Output:
	// <nil>
	// true
}

// A wait that its context ended says what it was waiting for.
func ExampleWaitError() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream := sure(device.NewStream(pool.WithName("decode")))
	defer sure(stream.Hold()).Open()

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	if stuck, ok := errors.AsType[*pool.WaitError](sure(stream.Mark()).Wait(ctx)); ok {
		fmt.Println(stuck.Mark.Stream().Name(), "has reached", stuck.Reached, "-", stuck.Err)
	}
	// Output: decode has reached 0 - context deadline exceeded
}

func ExampleLimits() {
	device := sure(tidemark.Open("cpu", tidemark.WithLimits(pool.Limits{Events: 1})))
	defer device.Close()
	only := sure(device.NewEvent(0))
	_, err := device.NewEvent(0)
	fmt.Println(errors.Is(err, pool.ErrExhausted))
	okay(only.Release())
	_, err = device.NewEvent(0)
	fmt.Println(err)
	// Output:
	// true
	// <nil>
}

func ExampleHooks() {
	device := sure(tidemark.Open("cpu", tidemark.WithHooks(pool.Hooks{
		Record: func(_ pool.Event, m pool.Mark) { fmt.Println("mark on", m.Stream().Name()) },
		Await:  func(s *pool.Stream, m pool.Mark) { fmt.Println(s.Name(), "awaits", m.Stream().Name()) },
	})))
	defer device.Close()
	upload, compute := sure(device.NewStream(pool.WithName("upload"))), sure(device.NewStream(pool.WithName("compute")))
	okay(compute.Await(sure(upload.Mark())))
	// Output:
	// mark on upload
	// compute awaits upload
}

func ExampleStats() {
	device := sure(tidemark.Open("cpu"))
	defer device.Close()
	stream, event := sure(device.NewStream()), sure(device.NewEvent(0))
	for range 100 {
		okay(event.Record(stream)) // with no work in between, these share one marker
	}
	stats := device.Stats()
	fmt.Println(stats.LiveEvents, "event,", stats.Markers, "marker")
	// Output: 1 event, 1 marker
}

// The options of tidemark.Open fill a Config. With an adapter in hand, give it directly.
func ExampleConfig() {
	device := sure(pool.NewDevice(sure(queue.Open("cpu", queue.Config{})), pool.Config{
		TimeAll: true,
		Hooks:   pool.Hooks{Timed: func(m pool.Mark, _, _ time.Time) { fmt.Println("mark", m.Seq(), "has its time") }},
	}))
	sure(sure(device.NewStream()).Mark())
	okay(device.Close())
	// Output: mark 1 has its time
}
