// Package gpu holds what an example makes in a device's CUDA context, and frees it in order.
package gpu

import (
	"errors"
	"slices"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// A GPU is the context of a device, which must outlive it.
type GPU struct {
	*cuda.Context
	frees []func() error
}

// Driver loads the driver. Tests replace it with a stand-in.
var Driver = func() (*cuda.Driver, error) { return cuda.Load(cuda.CUDA) }

// Of borrows the context of a cuda device.
func Of(device *pool.Device) (*GPU, error) {
	driver, err := Driver()
	if err != nil {
		return nil, err
	}
	context, err := driver.BorrowContext(cuda.ContextHandle(device.Native()))
	return &GPU{Context: context}, err
}

// Defer has Close call free, the latest first.
func (g *GPU) Defer(free func() error) { g.frees = append(g.frees, free) }

// Buffer returns zeroed host memory that copies can reach, and as much device memory.
func (g *GPU) Buffer(words int) (*cuda.HostMemory, cuda.DevicePtr, error) {
	host, err := g.NewHostMemory(words)
	if err != nil {
		return nil, 0, err
	}
	g.Defer(host.Close)
	device, err := g.Alloc(8 * words)
	if err != nil {
		return nil, 0, err
	}
	g.Defer(func() error { return g.Free(device) })
	return host, device, nil
}

// Close frees everything. No work that uses it may still be queued.
func (g *GPU) Close() (err error) {
	for _, free := range slices.Backward(g.frees) {
		err = errors.Join(err, free())
	}
	return err
}
