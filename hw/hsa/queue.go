package hsa

import (
	"errors"
	"structs"
	"sync/atomic"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
)

// A Queue is the start of an amd_queue_t, in ROCr's memory. Its address is the hsa_queue_t*.
type Queue struct {
	_        structs.HostLayout
	Type     QueueType
	Features uint32
	ring     *aql.Packet
	Doorbell *Signal
	Size     uint32
	_        [7]uint32
	// Producers reserve slots by advancing writeIndex.
	writeIndex uint64
	_          [8]uint64
	// Slots before readIndex are free. Their packets may still be running.
	readIndex uint64
}

// A QueueType says how many threads may write to a queue.
type QueueType uint32

// The queue types.
const (
	MultiProducer QueueType = iota
	SingleProducer
	Cooperative
)

// KernelDispatch is the bit in Features that a GPU's queues have.
const KernelDispatch = 1

// Handle returns the hsa_queue_t*.
func (q *Queue) Handle() uintptr { return uintptr(unsafe.Pointer(q)) }

// Packets returns the ring.
func (q *Queue) Packets() []aql.Packet { return unsafe.Slice(q.ring, q.Size) }

// ReadIndex loads the read index.
func (q *Queue) ReadIndex() uint64 { return atomic.LoadUint64(&q.readIndex) }

// WriteIndex loads the write index.
func (q *Queue) WriteIndex() uint64 { return atomic.LoadUint64(&q.writeIndex) }

// Advance swaps the write index from place to end, or reports that it had moved.
func (q *Queue) Advance(place, end uint64) bool {
	return atomic.CompareAndSwapUint64(&q.writeIndex, place, end)
}

// ReadIndex is [Queue.ReadIndex] by ROCr's API, which tools can intercept.
func (r *Runtime) ReadIndex(q *Queue) uint64 { return uint64(r.loadReadIndex.Call(q.Handle())) }

// WriteIndex is [Queue.WriteIndex] by ROCr's API.
func (r *Runtime) WriteIndex(q *Queue) uint64 { return uint64(r.loadWriteIndex.Call(q.Handle())) }

// Advance is [Queue.Advance] by ROCr's API.
func (r *Runtime) Advance(q *Queue, place, end uint64) bool {
	return uint64(r.swapWriteIndex.Call(q.Handle(), uintptr(place), uintptr(end))) == place
}

// TrySubmit appends one packet by ROCr's API, or reports that the ring is full.
func (r *Runtime) TrySubmit(q *Queue, packet aql.Packet) bool {
	for {
		index := r.WriteIndex(q)
		if index >= r.ReadIndex(q)+uint64(q.Size) {
			return false
		}
		if r.Advance(q, index, index+1) {
			q.Packets()[index%uint64(q.Size)].Publish(&packet)
			r.Store(q.Doorbell, int64(index))
			return true
		}
	}
}

// NewQueue makes a queue for many producers. size is a power of two. If a packet
// fails, ROCr suspends the queue and calls onError, once, on a thread of its
// own; onError must not destroy the queue.
func (r *Runtime) NewQueue(gpu Agent, size int, onError func(Status)) (*Queue, error) {
	const unknownSegmentSize = 1<<32 - 1
	handle, err := get(r.queueCreate, uintptr(gpu), uintptr(size), uintptr(MultiProducer),
		queueErrorCallback(), 0, unknownSegmentSize, unknownSegmentSize)
	if err != nil {
		return nil, err
	}
	queueOwners.Store(uintptr(handle), queueOwner{gpu, onError})
	return ffi.Pointer[Queue](uintptr(handle)), nil
}

// EnableStamps makes the queue's packets stamp their completion signals.
func (r *Runtime) EnableStamps(q *Queue) error { return call(r.queueProfile, q.Handle(), 1) }

// A Priority is a queue's rank in the hardware's scheduler.
type Priority uint32

// The priorities.
const (
	LowPriority Priority = iota
	NormalPriority
	HighPriority
)

// SetPriority changes a queue's priority.
func (r *Runtime) SetPriority(q *Queue, priority Priority) error {
	return call(r.queuePriority, q.Handle(), uintptr(priority))
}

const queueAgent = 0

// QueueAgent returns the queue's agent. Before ROCm 6.2 its error is [errors.ErrUnsupported].
func (r *Runtime) QueueAgent(q *Queue) (Agent, error) {
	if r.queueInfo.Address == 0 {
		return 0, errors.ErrUnsupported
	}
	agent, err := get(r.queueInfo, q.Handle(), queueAgent)
	return Agent(agent), err
}
