// Package rig lets the AQL writer meet a real device where there is no AMD GPU.
// Rings and signals lie in mapped host memory, and the packet processor is one
// resident kernel on an NVIDIA GPU, across PCIe. It is no name that
// tidemark.Open knows: only tests and "tidemark bench --device rig" use it.
//
// The processor runs barrier-AND, barrier-value, and a dispatch that stores a
// word. It differs from AMD's in two ways. It fences after every dispatch,
// whatever the scope. And it takes packets in rounds, whose completions land in
// any order, though all after the round's work and before its read index.
//
// The kernel ends by itself when no queue has held a packet for 20 ms, and after
// a second in any case. The host launches it again while there is work.
package rig

import (
	"errors"
	"fmt"
	"math"
	"sync"
	sysatomic "sync/atomic"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/pool"
)

// A launch is one run of the kernel.
type launch struct {
	queues       int           // it serves the open ones among so many
	hostTime     time.Duration // since the rig's epoch
	quiet, lease time.Duration
}

// A processor is the kernel on a GPU, or its stand-in.
type processor interface {
	// run returns when the kernel has ended.
	run(launch) error
	close() error
}

// A Rig is one processor and its memory. Any number of devices may share it.
type Rig struct {
	memory    *memory
	processor processor
	model     string
	epoch     time.Time
	skew      time.Duration // the device's clock less the host's

	launches atomic.Int64
	fault    atomic.Error
	// serve sets asleep and then looks for packets; a producer reserves and then
	// reads asleep. So one of them sees the other.
	asleep       atomic.Bool
	bell         chan struct{}
	served       chan struct{}
	running      sync.Mutex // held while the kernel runs
	mu           sync.Mutex // taken before running; guards the rest
	queues       [MaxQueues]*Queue
	quiet, lease time.Duration
	closed       bool

	signalsMu sync.Mutex
	lastCell  aql.Signal
	freeCells []aql.Signal
}

func start(memory *memory, processor processor, model string) (*Rig, error) {
	r := &Rig{
		memory: memory, processor: processor, model: model, epoch: time.Now(), skew: math.MaxInt64,
		bell: make(chan struct{}, 1), served: make(chan struct{}),
		quiet: 20 * time.Millisecond, lease: time.Second,
	}
	// A launch with no queue open only tells the time, late by the few microseconds that it takes to begin.
	for range 8 {
		if err := processor.run(launch{queues: 1, hostTime: time.Since(r.epoch)}); err != nil {
			return nil, errors.Join(err, processor.close())
		}
		r.skew = min(r.skew, time.Duration(sysatomic.LoadInt64(&memory.control.skew)))
	}
	go r.serve()
	return r, nil
}

// serve keeps a kernel running for as long as some queue holds a packet.
func (r *Rig) serve() {
	defer close(r.served)
	for {
		r.mu.Lock()
		if r.closed {
			r.mu.Unlock()
			return
		}
		r.asleep.Store(true)
		next, needed := r.nextLaunch()
		if !needed {
			r.mu.Unlock()
			<-r.bell
			continue
		}
		r.asleep.Store(false)
		r.running.Lock()
		r.mu.Unlock()
		r.launches.Inc()
		if err := r.processor.run(next); err != nil {
			r.fault.Store(fmt.Errorf("%w: the rig's kernel: %w", pool.ErrDeviceLost, err))
		}
		r.running.Unlock()
	}
}

func (r *Rig) nextLaunch() (next launch, needed bool) {
	next = launch{hostTime: time.Since(r.epoch), quiet: r.quiet, lease: r.lease}
	for i, q := range r.queues {
		if q != nil {
			next.queues, needed = i+1, needed || q.ReadIndex() != q.WriteIndex()
		}
	}
	return next, needed && r.fault.Load() == nil
}

func (r *Rig) ring() {
	select {
	case r.bell <- struct{}{}:
	default:
	}
}

// whileStopped ends the kernel, which takes one round whatever its queues wait for, and runs fn before the next.
func (r *Rig) whileStopped(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sysatomic.StoreUint64(&r.memory.control.stop, 1)
	r.running.Lock()
	defer r.running.Unlock()
	sysatomic.StoreUint64(&r.memory.control.stop, 0)
	fn()
}

// Rest ends the kernel now, so that an idle rig takes nothing from another measurement on its GPU.
func (r *Rig) Rest() { r.whileStopped(func() {}) }

// Payload reads a word that dispatch packets store, without synchronizing with the device.
func (r *Rig) Payload(word int) uint64 { return sysatomic.LoadUint64(&r.memory.payload[word]) }

// Close ends the kernel and frees the rig. Close its devices and queues first, and call it once.
func (r *Rig) Close() error {
	r.whileStopped(func() { r.closed = true })
	r.ring()
	<-r.served
	return r.processor.close()
}
