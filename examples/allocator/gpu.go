package main

import (
	"context"
	_ "embed"
	"errors"

	"github.com/tidemark/tidemark/examples/internal/contest"
	"github.com/tidemark/tidemark/examples/internal/events"
	"github.com/tidemark/tidemark/examples/internal/gpu"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

//go:embed bump.ptx
var bumpSource string

// A kernel launches bump on the blocks at these addresses.
type kernel func(cuda.Stream, [blocksPerLaunch]uint64) error

// loadKernel is a variable for the test, whose stand-in for the driver runs no PTX.
var loadKernel = func(g *gpu.GPU) (kernel, error) {
	module, err := g.LoadModule(bumpSource)
	if err != nil {
		return nil, err
	}
	g.Defer(func() error { return g.UnloadModule(module) })
	bump, err := g.Function(module, "bump")
	return func(s cuda.Stream, blocks [blocksPerLaunch]uint64) error {
		return g.Launch(bump, s, 1, 1, blocks[:]...)
	}, err
}

// gpuMemory has a word of device memory for each block.
type gpuMemory struct {
	*gpu.GPU
	launch kernel
	blocks cuda.DevicePtr
	copied *cuda.HostMemory
	copies cuda.Stream
}

func openGPUMemory(device *pool.Device, blocks int) (memory, error) {
	g, err := gpu.Of(device)
	if err != nil {
		return nil, err
	}
	m := &gpuMemory{GPU: g}
	if err := m.prepare(blocks); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return m, nil
}

func (m *gpuMemory) prepare(blocks int) (err error) {
	if m.launch, err = loadKernel(m.GPU); err != nil {
		return err
	}
	if m.copied, m.blocks, err = m.Buffer(blocks); err != nil {
		return err
	}
	if m.copies, err = m.NewStream(cuda.StreamNonBlocking, 0); err != nil {
		return err
	}
	m.Defer(func() error { return m.DestroyStream(m.copies) })
	return errors.Join(m.CopyToDevice(m.copies, m.blocks, m.copied), m.SynchronizeStream(m.copies))
}

func (m *gpuMemory) bump(s *pool.Stream, blocks [blocksPerLaunch]Block) error {
	var addresses [blocksPerLaunch]uint64
	for i, block := range blocks {
		addresses[i] = uint64(m.blocks) + 8*uint64(block)
	}
	return m.launch(cuda.Stream(s.Native()), addresses)
}

func (m *gpuMemory) sum() (uint64, error) {
	if err := errors.Join(m.CopyToHost(m.copies, m.copied, m.blocks), m.SynchronizeStream(m.copies)); err != nil {
		return 0, err
	}
	return hostMemory(m.copied.Words).sum()
}

// rivals are the driver's events, on the same streams. The last setting does by hand what lazy marks do.
func (m *gpuMemory) rivals(ctx context.Context, j *job) (sides []contest.Side, err error) {
	for _, setting := range []struct {
		name  string
		share int
	}{{"an event for each block", 1}, {"an event for each launch", blocksPerLaunch}, {"an event for 16 launches", 16 * blocksPerLaunch}} {
		var marks []func() events.Point
		for _, s := range j.streams {
			rival, err := events.Beside(s, m.Context, setting.share)
			if err != nil {
				return nil, err
			}
			m.Defer(rival.Close)
			marks = append(marks, rival.LazyMark)
		}
		sides = append(sides, side(ctx, j, setting.name, marks))
	}
	return sides, nil
}

func (m *gpuMemory) close() error { return m.Close() }
