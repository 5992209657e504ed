package cpu

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/aql"
)

// Handlers are how a queue's processor reports. They run on its goroutine.
type Handlers struct {
	Run       func(call func()) // runs an agent dispatch
	Interrupt func()            // follows every packet
	Fault     func(error)       // a packet was malformed, and the queue has stopped
}

// A Queue is a ring of packets and the goroutine that serves it, one packet at a time.
type Queue struct {
	agent    *Agent
	handlers Handlers
	packets  []aql.Packet
	calls    []func() // beside the packets, and owned as they are
	bell     chan struct{}
	exited   chan struct{}
	stopping atomic.Bool
	// asleep says that the processor waits for the bell. It sets this and then
	// loads the header; a producer publishes the header and then loads this.
	asleep atomic.Bool
	_      [64]byte

	writeIndex atomic.Uint64
	_          [120]byte
	readIndex  atomic.Uint64
	_          [56]byte
}

// NewQueue starts a queue of size packets, a power of two.
func (a *Agent) NewQueue(size int, handlers Handlers) *Queue {
	q := &Queue{
		agent: a, handlers: handlers,
		packets: make([]aql.Packet, size), calls: make([]func(), size),
		bell: make(chan struct{}, 1), exited: make(chan struct{}),
	}
	for i := range q.packets {
		q.packets[i].Header = aql.Invalid
	}
	go q.serve()
	return q
}

// Packets returns the ring's slots.
func (q *Queue) Packets() []aql.Packet { return q.packets }

// ReadIndex returns how many packets have left the ring.
func (q *Queue) ReadIndex() uint64 { return q.readIndex.Load() }

// WriteIndex returns how many slots have been reserved.
func (q *Queue) WriteIndex() uint64 { return q.writeIndex.Load() }

// Advance reserves the slots [place, end), unless the write index has moved.
func (q *Queue) Advance(place, end uint64) bool { return q.writeIndex.CompareAndSwap(place, end) }

// SetCall gives the function of the agent dispatch that is about to be published at index.
func (q *Queue) SetCall(index uint64, call func()) { q.calls[index&uint64(len(q.calls)-1)] = call }

// Ring tells the processor that packets were published. It reads the headers, so it needs no index.
func (q *Queue) Ring(_, _ uint64) {
	if q.asleep.Load() && q.asleep.CompareAndSwap(true, false) {
		q.rouse()
	}
}

func (q *Queue) rouse() {
	select {
	case q.bell <- struct{}{}:
	default:
	}
}

// Stop ends the processor before its next packet. The channel is closed when it has ended.
func (q *Queue) Stop() <-chan struct{} {
	q.stopping.Store(true)
	q.rouse()
	return q.exited
}
