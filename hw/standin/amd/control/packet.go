package control

import (
	"structs"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
)

// Work is the arguments of the stand-in's test kernel. It runs for Duration and
// until *Until is not zero, then stores Value in *Target. Either pointer may be nil.
type Work struct {
	_        structs.HostLayout
	Duration time.Duration
	Until    *uint64
	Target   *uint64
	Value    uint64
}

// Dispatch returns a packet, without the barrier bit, that runs work. The caller
// keeps work alive until it has finished.
func (s *StandIn) Dispatch(work *Work) aql.Packet {
	s.lastWork.Store(work) // moves it to the heap: a stack may move
	return dispatch(s.work, uintptr(unsafe.Pointer(work)))
}

// Trap returns a packet whose kernel raises a queue error.
func (s *StandIn) Trap() aql.Packet { return dispatch(s.trap, 0) }

// Fault returns a packet whose kernel raises a memory fault. ROCr reports only one in a process.
func (s *StandIn) Fault() aql.Packet { return dispatch(s.fault, 0) }

// dispatch lays out an hsa_kernel_dispatch_packet_t of one work-item.
func dispatch(kernel ffi.Func, args uintptr) aql.Packet {
	const oneDimension, oneByOne16, oneByOne32 = 1 << 16, 1<<16 | 1, 1<<32 | 1
	return aql.Packet{
		Header: aql.KernelDispatch | oneDimension,
		Extra:  oneByOne16,
		Args:   [6]uint64{oneByOne32, oneByOne32, 0, uint64(kernel.Address), uint64(args)},
	}
}

// Submit appends a packet to a queue by ROCr's API, as the queue's owner would.
func (s *StandIn) Submit(queue uintptr, packet aql.Packet) {
	for !s.Runtime.TrySubmit(ffi.Pointer[hsa.Queue](queue), packet) {
		time.Sleep(50 * time.Microsecond)
	}
}

// Bytes returns a packet as a runtime would write it.
func Bytes(packet aql.Packet) [64]byte { return *(*[64]byte)(unsafe.Pointer(&packet)) }
