package rig

import (
	"structs"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
)

// The limits of a rig.
const (
	MaxQueues    = 64
	MaxDepth     = 4096    // packets in a ring
	MaxSignals   = 1 << 16 // the null handle included
	PayloadWords = 1 << 16
)

// memory is all that the host and the processor share. processor.ptx has the same layout.
type memory struct {
	_       structs.HostLayout
	control control
	rings   [MaxQueues][MaxDepth]aql.Packet
	signals [MaxSignals]cell
	payload [PayloadWords]uint64
}

const memoryWords = int(unsafe.Sizeof(memory{}) / 8)

// overlay gives the layout to so many words.
func overlay(words []uint64) *memory {
	return (*memory)(unsafe.Pointer((*[memoryWords]uint64)(words)))
}

// regions are the words at which the kernel's first four parameters point.
var regions = [...]uintptr{
	unsafe.Offsetof(memory{}.control) / 8, unsafe.Offsetof(memory{}.rings) / 8,
	unsafe.Offsetof(memory{}.signals) / 8, unsafe.Offsetof(memory{}.payload) / 8,
}

type control struct {
	_      structs.HostLayout
	stop   uint64 // the host sets it to end the kernel
	skew   int64  // the device's clock as the kernel began, less the host's before the launch
	_      [6]uint64
	queues [MaxQueues]descriptor
	_      [63][8]uint64 // rings begin on a page
}

// A descriptor is a queue as the processor sees it. The host writes it only while no kernel runs.
type descriptor struct {
	_       structs.HostLayout
	size    uint64 // in packets; zero while the queue is not open
	read    uint64 // never falls, so it still tells of a closed queue's packets
	refused uint64 // refusedBit and the header of a packet that cannot be run
	_       [5]uint64
}

const refusedBit = 1 << 32

// A cell is a signal's cache line.
type cell struct {
	_     structs.HostLayout
	value int64
	stamp int64 // nanoseconds on the device's clock
	_     [6]uint64
}

// A handle is a cell's offset in bytes, with counterBit if packets count it down.
// Every other signal that a packet completes must stand at one.
const (
	cellBytes  = aql.Signal(unsafe.Sizeof(cell{}))
	handleMask = (MaxSignals - 1) * cellBytes
	counterBit = 1
)

func (m *memory) cell(handle aql.Signal) *cell { return &m.signals[handle&handleMask/cellBytes] }

// vacant fills every free slot. The processor reads a body together with its
// header, and knows a word that it read too early by this value.
var vacant = aql.Packet{Header: aql.Invalid, Args: [6]uint64{1, 1, 1, 1, 1, 1}, Completion: 1}
