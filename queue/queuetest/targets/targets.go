// Package targets describes tidemark's own devices to the conformance suite,
// with the native queues and work of each vendor.
package targets

import (
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
	"github.com/tidemark/tidemark/queue/queuetest"
)

// vendors has the targets that can do more than open a device.
var vendors = map[string]func(index int, variant string) (queuetest.Target, error){
	"cuda": loadedCUDA(cuda.CUDA),
	"hip":  loadedCUDA(cuda.HIP),
	"l0":   defaultL0,
	"hsa":  loadedHSA,
}

// For returns the target for a device such as "cuda:0", with "cpu" as its peer.
// The empty variant is the default. If the device is absent, the target's Open says why.
func For(name, variant string) queuetest.Target {
	var target queuetest.Target
	vendor, index, _ := queue.SplitName(name) // Open refuses a bad number
	if describe, known := vendors[vendor]; known {
		var err error
		if target, err = describe(index, variant); err != nil {
			return queuetest.Target{Open: func(pool.Config) (*pool.Device, error) { return nil, err }}
		}
	}
	target.Open, target.OpenPeer = opener(name, variant), opener("cpu", "")
	return target
}

func opener(name, variant string) func(pool.Config) (*pool.Device, error) {
	return func(config pool.Config) (*pool.Device, error) {
		adapter, err := queue.Open(name, queue.Config{Variant: variant})
		if err != nil {
			return nil, err
		}
		return pool.NewDevice(adapter, config)
	}
}

func loadedCUDA(api cuda.API) func(int, string) (queuetest.Target, error) {
	return func(index int, variant string) (queuetest.Target, error) {
		driver, err := cuda.Load(api)
		return CUDA(driver, index, variant), err
	}
}
