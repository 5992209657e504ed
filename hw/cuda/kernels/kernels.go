// Package kernels holds small CUDA kernels for tests, benchmarks and examples.
// Launching one does not allocate.
package kernels

import (
	_ "embed"
	"errors"
	"math"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
)

//go:embed kernels.ptx
var source string

// A Set is the kernels, loaded into one context.
type Set struct {
	context *cuda.Context
	module  cuda.Module

	empty, spin, store, accumulate, saxpy, fault cuda.Function
}

// RunOn reports whether the driver can load the kernels. AMD's runtime takes no PTX.
func RunOn(d *cuda.Driver) bool { return d.API() == cuda.CUDA || d.IsFake() }

// Load compiles and loads every kernel. Loading may wait for all work in the
// context, so do it before any gate is shut.
func Load(c *cuda.Context) (*Set, error) {
	module, err := c.LoadModule(source)
	if err != nil {
		return nil, err
	}
	k := &Set{context: c, module: module}
	for name, function := range map[string]*cuda.Function{
		"empty": &k.empty, "spin": &k.spin, "store": &k.store,
		"accumulate": &k.accumulate, "saxpy": &k.saxpy, "fault": &k.fault,
	} {
		if *function, err = c.Function(module, name); err != nil {
			return nil, errors.Join(err, k.Close())
		}
	}
	return k, nil
}

// Close unloads the kernels.
func (k *Set) Close() error { return k.context.UnloadModule(k.module) }

// Empty launches a kernel that does nothing.
func (k *Set) Empty(s cuda.Stream) error { return k.context.Launch(k.empty, s, 1, 1) }

// Spin launches a kernel that runs for d.
func (k *Set) Spin(s cuda.Stream, d time.Duration) error {
	return k.context.Launch(k.spin, s, 1, 1, nanoseconds(d))
}

// Store launches a kernel that runs for delay and then sets a word, with no fence.
func (k *Set) Store(s cuda.Stream, delay time.Duration, word cuda.DevicePtr, value uint64) error {
	return k.context.Launch(k.store, s, 1, 1, nanoseconds(delay), uint64(word), value)
}

// Accumulate launches a kernel that runs for delay and then sets a word to the
// word at source plus value. Its result shows what ran before it.
func (k *Set) Accumulate(s cuda.Stream, delay time.Duration, word, source cuda.DevicePtr, value uint64) error {
	return k.context.Launch(k.accumulate, s, 1, 1, nanoseconds(delay), uint64(word), uint64(source), value)
}

// Saxpy launches y = a*x + y over n float32 values.
func (k *Set) Saxpy(s cuda.Stream, n uint32, a float32, x, y cuda.DevicePtr) error {
	const threads = 256
	blocks := max(1, uint32((uint64(n)+threads-1)/threads))
	return k.context.Launch(k.saxpy, s, blocks, threads, uint64(n), uint64(math.Float32bits(a)), uint64(x), uint64(y))
}

// Trap launches a kernel that runs for delay and then faults. The process can
// make no further use of the GPU.
func (k *Set) Trap(s cuda.Stream, delay time.Duration) error {
	return k.context.Launch(k.fault, s, 1, 1, nanoseconds(delay))
}

func nanoseconds(d time.Duration) uint64 { return uint64(max(d, 0)) }
