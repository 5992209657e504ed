// Command gorgonia borrows the context and the streams of gorgonia.org/cu, a cgo
// binding of the CUDA driver. That binding allocates, copies and launches;
// tidemark orders its streams, times them and waits for them.
//
// It is a module of its own, since it needs cgo and CUDA's headers:
//
//	cd examples/gorgonia && go run .
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"runtime"
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

//go:embed square.ptx
var source string

const words = 256

func main() {
	runtime.LockOSThread() // cu needs its context on the calling thread; tidemark does not
	cuContext := must(must(cu.GetDevice(0)).MakeContext(cu.SchedAuto))
	defer cuContext.Destroy()
	module := must(cu.LoadData(source))
	defer module.Unload()
	memory := must(cu.MemAlloc(4 * words))
	defer cu.MemFree(memory)
	first, second := must(cu.MakeStream(cu.NonBlocking)), must(cu.MakeStream(cu.NonBlocking))
	defer first.Destroy()
	defer second.Destroy()

	device := must(tidemark.Open("cuda:0", tidemark.WithCurrentContext()))
	producer := must(device.BorrowStream(uintptr(unsafe.Pointer(first.C())), pool.WithName("producer")))
	consumer := must(device.BorrowStream(uintptr(unsafe.Pointer(second.C())), pool.WithName("consumer")))

	values := make([]uint32, words)
	for i := range values {
		values[i] = uint32(i)
	}
	check(cu.MemcpyHtoD(memory, unsafe.Pointer(&values[0]), 4*words))
	check(cu.Synchronize())
	kernel := must(module.Function("square"))
	square := func(s cu.Stream) {
		check(kernel.Launch(1, 1, 1, words, 1, 1, 0, s, []unsafe.Pointer{unsafe.Pointer(&memory)}))
	}

	// Each stream squares the words once, the second after the first, and both behind a gate.
	began, ended := must(device.NewEvent(pool.Timing)), must(device.NewEvent(pool.Timing))
	gate := must(producer.Hold())
	check(began.Record(producer))
	square(first)
	check(consumer.Await(must(producer.Mark())))
	square(second)
	check(ended.Record(consumer))

	// Unlike the driver's wait, this one can end early, and then says what it was waiting for.
	brief, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	err := ended.Wait(brief)
	expect(errors.Is(err, context.DeadlineExceeded), "work behind a shut gate finished")
	fmt.Println("with the gate shut:", err)

	gate.Open()
	finished := make(chan error)
	go func() { finished <- ended.Wait(context.Background()) }() // on a thread with no context
	check(<-finished)
	check(cu.MemcpyDtoH(unsafe.Pointer(&values[0]), memory, 4*words))
	for i, value := range values {
		expect(value == uint32(i*i*i*i), "a word is not its fourth power")
	}
	elapsed := must(began.Elapsed(ended))
	expect(elapsed >= 2*time.Millisecond, "the kernels overlapped")
	fmt.Println("two kernels, one after the other:", elapsed)

	// cu's own synchronize and tidemark's marks agree.
	square(first)
	mark := must(producer.Mark())
	check(first.Synchronize())
	expect(must(mark.Query()), "a mark is pending after cu has synchronized its stream")

	// Closing gives the context and the streams back as they were.
	check(device.Close())
	expect(must(cu.CurrentContext()) == cuContext, "the thread's context has changed")
	square(second)
	check(second.Synchronize())
	fmt.Println("ok")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(ok bool, otherwise string) {
	if !ok {
		log.Fatal(otherwise)
	}
}
