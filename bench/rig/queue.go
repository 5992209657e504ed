package rig

import (
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	sysatomic "sync/atomic"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/pool"
)

// A Queue is a ring that the processor serves. It is a [queue.AQLRing].
type Queue struct {
	rig        *Rig
	number     int
	packets    []aql.Packet
	descriptor *descriptor
	_          [64]byte
	write      atomic.Uint64 // only the host needs it: the processor polls the next header
	_          [64]byte
}

// NewQueue opens a ring of depth packets, a power of two from 8 to [MaxDepth].
func (r *Rig) NewQueue(depth int) (q *Queue, err error) {
	if depth < 8 || depth > MaxDepth || bits.OnesCount(uint(depth)) != 1 {
		return nil, fmt.Errorf("%w: a ring of the rig holds 8 to %d packets, a power of two, not %d", pool.ErrExhausted, MaxDepth, depth)
	}
	r.whileStopped(func() {
		number := slices.Index(r.queues[:], nil)
		if number < 0 {
			err = fmt.Errorf("%w: the rig has %d queues", pool.ErrExhausted, MaxQueues)
			return
		}
		q = &Queue{rig: r, number: number, packets: r.memory.rings[number][:depth], descriptor: &r.memory.control.queues[number]}
		for i := range q.packets {
			q.packets[i] = vacant
		}
		q.write.Store(q.ReadIndex())
		sysatomic.StoreUint64(&q.descriptor.refused, 0)
		sysatomic.StoreUint64(&q.descriptor.size, uint64(depth))
		r.queues[number] = q
	})
	return q, err
}

// QueueOf returns the ring behind an open stream of one of the rig's devices.
func (r *Rig) QueueOf(s *pool.Stream) *Queue {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.queues[s.Native()-1]
}

// Close drops the packets that have not run. The processor then touches nothing that they name.
func (q *Queue) Close() error {
	q.rig.whileStopped(func() {
		sysatomic.StoreUint64(&q.descriptor.size, 0)
		sysatomic.StoreUint64(&q.descriptor.read, q.WriteIndex())
		q.rig.queues[q.number] = nil
	})
	return nil
}

// Packets returns the slots.
func (q *Queue) Packets() []aql.Packet { return q.packets }

// ReadIndex counts the packets whose every write has landed.
func (q *Queue) ReadIndex() uint64 { return sysatomic.LoadUint64(&q.descriptor.read) }

// WriteIndex counts the reserved slots.
func (q *Queue) WriteIndex() uint64 { return q.write.Load() }

// Advance reserves slots.
func (q *Queue) Advance(place, end uint64) bool { return q.write.CompareAndSwap(place, end) }

// Ring has the kernel launched if it has ended.
func (q *Queue) Ring(_, _ uint64) {
	if q.rig.asleep.Load() {
		q.rig.ring()
	}
}

// Store returns a dispatch packet that stores value in a word of the payload.
func Store(word uint16, value uint64) aql.Packet {
	return aql.Packet{Header: aql.KernelDispatch | aql.Barrier, Args: [6]uint64{uint64(word), value}}
}

// Send publishes a packet beside the stream's own, as a runtime launches a kernel. It yields until there is room.
func (q *Queue) Send(packet aql.Packet) error {
	size := uint64(len(q.packets))
	for {
		place := q.WriteIndex()
		if place >= q.ReadIndex()+size {
			if err := q.yield(); err != nil {
				return err
			}
		} else if q.Advance(place, place+1) {
			q.packets[place&(size-1)].Publish(&packet)
			q.Ring(place, place+1)
			return nil
		}
	}
}

// Synchronize yields until every packet reserved so far has run.
func (q *Queue) Synchronize() error { return q.await(q.WriteIndex()) }

func (q *Queue) await(index uint64) error {
	for q.ReadIndex() < index {
		if err := q.yield(); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) yield() error {
	runtime.Gosched()
	return q.check()
}

// check reports why the queue will never move again.
func (q *Queue) check() error {
	if refused := sysatomic.LoadUint64(&q.descriptor.refused); refused != 0 {
		return fmt.Errorf("%w: the rig cannot run a packet with header %#x", pool.ErrDeviceLost, uint32(refused))
	}
	return q.rig.fault.Load()
}
