package rig

import (
	_ "embed"
	"errors"
	"slices"

	"github.com/tidemark/tidemark/hw/cuda"
)

//go:embed processor.ptx
var source string

const (
	roundPackets = 256                 // the most that the processor takes at once
	threads      = roundPackets + 2*32 // with a warp each for the clerk and the sentry
)

// A gpu runs processor.ptx.
type gpu struct {
	context *cuda.Context
	memory  *cuda.HostMemory
	kernel  cuda.Function
	stream  cuda.Stream
	ended   cuda.Event
	frees   []func() error
}

// Open starts a rig in a context, which must outlive it. While the kernel
// runs, driver calls that wait for the whole context wait for it too.
func Open(context *cuda.Context) (*Rig, error) {
	g := &gpu{context: context}
	name, err := context.DeviceName(context.GPU)
	if err == nil {
		err = g.prepare()
	}
	if err != nil {
		return nil, errors.Join(err, g.close())
	}
	return start(overlay(g.memory.Words), g, "AQL packet processor as a kernel on "+name)
}

func (g *gpu) prepare() error {
	c := g.context
	module, err := c.LoadModule(source)
	if err != nil {
		return err
	}
	g.frees = append(g.frees, func() error { return c.UnloadModule(module) })
	if g.kernel, err = c.Function(module, "serve"); err != nil {
		return err
	}
	if g.memory, err = c.NewHostMemory(memoryWords); err != nil {
		return err
	}
	g.frees = append(g.frees, g.memory.Close)
	if g.stream, err = c.NewStream(cuda.StreamNonBlocking, 0); err != nil {
		return err
	}
	g.frees = append(g.frees, func() error { return c.DestroyStream(g.stream) })
	if g.ended, err = c.NewEvent(cuda.EventBlockingSync | cuda.EventDisableTiming); err != nil {
		return err
	}
	g.frees = append(g.frees, func() error { return c.DestroyEvent(g.ended) })
	return nil
}

func (g *gpu) run(l launch) error {
	var params []uint64
	for _, word := range regions {
		params = append(params, uint64(g.memory.Address(int(word))))
	}
	params = append(params, uint64(l.hostTime), uint64(l.quiet), uint64(l.lease))
	if err := g.context.Launch(g.kernel, g.stream, uint32(l.queues), threads, params...); err != nil {
		return err
	}
	if err := g.context.Record(g.ended, g.stream); err != nil {
		return err
	}
	return g.context.SynchronizeEvent(g.ended)
}

func (g *gpu) close() (err error) {
	for _, free := range slices.Backward(g.frees) {
		err = errors.Join(err, free())
	}
	return err
}
