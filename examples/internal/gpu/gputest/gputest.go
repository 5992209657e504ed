// Package gputest lets the examples' tests run their GPU side on a stand-in for the driver.
package gputest

import (
	"testing"

	"github.com/tidemark/tidemark/examples/internal/gpu"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// Open returns the cpu device, or a cuda device on the stand-in. The test fails if it leaks or misuses the driver.
func Open(t *testing.T, vendor string) *pool.Device {
	t.Helper()
	fake := cudatest.New(cuda.CUDA)
	gpu.Driver = func() (*cuda.Driver, error) { return fake.Driver(), nil }
	var adapter pool.Adapter
	var err error
	if vendor == "cuda" {
		adapter, err = queue.OpenDriver(fake.Driver(), 0, queue.Config{Variant: "default"})
	} else {
		adapter, err = queue.Open(vendor, queue.Config{})
	}
	if err != nil {
		t.Fatal(err)
	}
	device, err := pool.NewDevice(adapter, pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Error(err)
		}
		if err := fake.Check(); err != nil {
			t.Error(err)
		}
	})
	return device
}
