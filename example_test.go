package tidemark_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

func Example() {
	device, err := tidemark.Open("cpu") // or "cuda:0", or "" for the first GPU
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	producer, _ := device.NewStream()
	consumer, _ := device.NewStream()

	var result int
	_ = producer.Call(func() { result = 21 }) // on a GPU, launch on producer.Native()
	produced, _ := producer.Mark()

	_ = consumer.Await(produced) // the device waits, and the host does not
	_ = consumer.Call(func() { result *= 2 })
	consumed, _ := consumer.Mark()

	if err := consumed.Wait(context.Background()); err != nil {
		log.Panic(err)
	}
	fmt.Println(result)
	// Output: 42
}

func ExampleOption() {
	device, err := tidemark.Open("cpu", tidemark.WithVariant("signal"), tidemark.WithLimits(pool.Limits{Events: 1}))
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	_, _ = device.NewEvent(0)
	_, err = device.NewEvent(0)
	fmt.Println(device.Variant(), "-", err)
	// Output: signal - tidemark: limit reached: 1 live events on cpu
}
