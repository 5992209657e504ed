package queue_test

import (
	"fmt"
	"log"

	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

func ExampleConfig() {
	adapter, err := queue.Open("cpu", queue.Config{Variant: "signal"})
	if err != nil {
		log.Fatal(err)
	}
	device, err := pool.NewDevice(adapter, pool.Config{}) // or wrap the adapter first
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	fmt.Println(device.Variant())
	// Output: signal
}

func ExampleVendor() {
	vendors := queue.Vendors()
	devices, err := vendors[len(vendors)-1].List() // a GPU's vendor says here why it has no device
	fmt.Println(devices[0].Name, err)
	// Output: cpu <nil>
}
