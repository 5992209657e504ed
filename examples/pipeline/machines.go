package main

import (
	"unsafe"

	"github.com/tidemark/tidemark/examples/internal/gpu"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/kernels"
	"github.com/tidemark/tidemark/pool"
)

// hostMachine serves every device: its copies and its kernel are calls on the host.
type hostMachine struct {
	streams      [stages]*pool.Stream
	host, device [slots][]float32
}

func newHostMachine(streams [stages]*pool.Stream, values int) *hostMachine {
	m := &hostMachine{streams: streams}
	for slot := range slots {
		m.host[slot], m.device[slot] = make([]float32, 2*values), make([]float32, 2*values)
	}
	return m
}

func (m *hostMachine) buffer(slot int) []float32 { return m.host[slot] }

func (m *hostMachine) submit(s stage, slot int) error {
	host, device := m.host[slot], m.device[slot]
	return m.streams[s].Call(func() {
		switch s {
		case copyIn:
			copy(device, host)
		case compute:
			for i, x := range device[:len(device)/2] {
				device[len(device)/2+i] += scale * x
			}
		default:
			copy(host, device)
		}
	})
}

// gpuMachine submits to the streams' native handles.
type gpuMachine struct {
	*gpu.GPU
	streams [stages]*pool.Stream
	kernels *kernels.Set
	values  int
	host    [slots]*cuda.HostMemory
	device  [slots]cuda.DevicePtr
}

func newGPUMachine(g *gpu.GPU, streams [stages]*pool.Stream, values int) (m *gpuMachine, err error) {
	m = &gpuMachine{GPU: g, streams: streams, values: values}
	if m.kernels, err = kernels.Load(g.Context); err != nil {
		return nil, err
	}
	g.Defer(m.kernels.Close)
	for slot := range slots {
		if m.host[slot], m.device[slot], err = g.Buffer(values); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *gpuMachine) buffer(slot int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&m.host[slot].Words[0])), 2*m.values)
}

func (m *gpuMachine) submit(s stage, slot int) error {
	native, x := cuda.Stream(m.streams[s].Native()), m.device[slot]
	switch s {
	case copyIn:
		return m.CopyToDevice(native, x, m.host[slot])
	case compute:
		return m.kernels.Saxpy(native, uint32(m.values), scale, x, x+cuda.DevicePtr(4*m.values))
	}
	return m.CopyToHost(native, m.host[slot], x)
}
