package queuetest

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

// A case makes its devices, streams and work before it shuts a gate: CUDA may
// block any of that until the gate opens.

// size picks a count for the quick or the long mode.
func (r *rig) size(quick, long int) int {
	if r.Long {
		return long
	}
	return quick
}

// configure replaces the case's device.
func (r *rig) configure(config pool.Config) { r.device = r.keep(r.Open(config)) }

// another opens a second device of the same adapter.
func (r *rig) another() *pool.Device { return r.keep(r.Open(pool.Config{})) }

// peer opens the other side of a wait across devices.
func (r *rig) peer() *pool.Device {
	if r.OpenPeer == nil {
		return r.another()
	}
	return r.keep(r.OpenPeer(pool.Config{}))
}

func (r *rig) keep(d *pool.Device, err error) *pool.Device {
	ok(err)
	r.atEnd(closingDevices, func() { r.closed(d.Close()) })
	return d
}

// closed checks what a Close returned. It may report a fault that the case caused.
func (r *rig) closed(err error) {
	if !errors.Is(err, errCause) {
		ok(err)
	}
}

func (r *rig) stream(options ...pool.StreamOption) *pool.Stream {
	if r.Borrowed {
		return r.borrow(r.queue(), options...)
	}
	return r.streamOn(r.device, options...)
}

func (r *rig) streams(count int) []*pool.Stream {
	return times(count, func(int) *pool.Stream { return r.stream() })
}

// streamOn returns a stream that the device owns.
func (r *rig) streamOn(d *pool.Device, options ...pool.StreamOption) *pool.Stream {
	return r.keepStream(d.NewStream(options...))
}

func (r *rig) keepStream(s *pool.Stream, err error) *pool.Stream {
	ok(err)
	r.atEnd(closingStreams, func() { r.closed(s.Close()) })
	return s
}

func (r *rig) queue() Queue {
	if r.NewQueue == nil {
		skipf("the target has no native queue to borrow")
	}
	queue := must(r.NewQueue(r.device))
	if queue.Close != nil {
		r.atEnd(freeingNative, func() { ok(queue.Close()) })
	}
	return queue
}

func (r *rig) borrow(queue Queue, options ...pool.StreamOption) *pool.Stream {
	return r.keepStream(r.device.BorrowStream(queue.Native, append(options, queue.Options...)...))
}

func (r *rig) synchronizer() func(*pool.Stream) error {
	if r.Synchronize == nil {
		skipf("the target has no synchronize call of the vendor's")
	}
	return r.Synchronize
}

func (r *rig) work() Work {
	if r.NewWork == nil {
		return new(hostWork)
	}
	work := must(r.NewWork(r.device))
	r.atEnd(freeingNative, func() { ok(work.Close()) })
	return work
}

type hostWork [WorkWords]atomic.Uint64

func (w *hostWork) Store(s *pool.Stream, word int, value uint64) error {
	return s.Call(func() { w[word].Store(value) })
}
func (w *hostWork) Load(word int) uint64 { return w[word].Load() }
func (w *hostWork) Close() error         { return nil }

func (r *rig) event(flags pool.Flags) pool.Event { return must(r.device.NewEvent(flags)) }

// recorded returns a new event, recorded on s.
func (r *rig) recorded(s *pool.Stream, flags pool.Flags) pool.Event {
	e := r.event(flags)
	ok(e.Record(s))
	return e
}

// stamp sends a marker that is shared with no other, which only a timed record is sure to do.
func (r *rig) stamp(s *pool.Stream) pool.Mark {
	e := r.recorded(s, pool.Timing)
	m := must(e.Mark())
	ok(e.Release())
	return m
}

func (r *rig) hold(s *pool.Stream) pool.Gate {
	gate, err := s.Hold()
	if errors.Is(err, errors.ErrUnsupported) {
		skipf("%v", err)
	}
	ok(err)
	r.atEnd(unblocking, gate.Open)
	return gate
}

// held shuts a gate and returns a mark behind it.
func (r *rig) held(s *pool.Stream) (pool.Gate, pool.Mark) { return r.hold(s), must(s.Mark()) }

// finished returns a mark that is known done.
func (r *rig) finished(s *pool.Stream) pool.Mark {
	m := must(s.Mark())
	ok(m.Wait(r.ctx))
	return m
}

// flag returns a flag that a call on s sets.
func flag(s *pool.Stream) *atomic.Bool {
	ran := new(atomic.Bool)
	ok(s.Call(func() { ran.Store(true) }))
	return ran
}

// latch returns a channel for callbacks to block on, which open or the end of the case closes.
func (r *rig) latch() (opened <-chan struct{}, open func()) {
	ch := make(chan struct{})
	open = sync.OnceFunc(func() { close(ch) })
	r.atEnd(unblocking, open)
	return ch, open
}

// driverQueues says that the driver decides how streams share the hardware, and how a submitter waits.
func (r *rig) driverQueues() bool {
	vendor := r.device.Info().Vendor
	return vendor == "cuda" || vendor == "hip"
}

// apart precedes steps that need s to run while another stream's gate is shut.
// The contract lets CUDA and HIP stall s instead, and then the case does not apply.
func (r *rig) apart(s *pool.Stream) {
	if !r.driverQueues() {
		return
	}
	ctx, cancel := context.WithTimeout(r.ctx, 2*time.Second)
	defer cancel()
	flag(s)
	err := s.Sync(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		skipf("a shut gate stalls another stream here, which the contract allows")
	}
	ok(err)
}

// callback guards a function that the device runs on a goroutine of its own.
func (r *rig) callback(fn func()) func() {
	require(r.needs&goroutines != 0, "the case must declare that it needs goroutines")
	return r.guard(fn)
}

// spawn runs fn on a goroutine, and returns a channel that closes when it ends.
func (r *rig) spawn(fn func()) <-chan struct{} {
	fn = r.callback(fn)
	r.active.Add(1)
	return closeAfter(func() { defer r.active.Done(); fn() })
}

// together runs fn on that many goroutines, and waits for them.
func (r *rig) together(count int, fn func(index int)) {
	start, open := r.latch()
	ended := times(count, func(i int) <-chan struct{} { return r.spawn(func() { <-start; fn(i) }) })
	open()
	r.join(ended...)
}

// meanwhile repeats fn on that many goroutines until stop is called.
func (r *rig) meanwhile(count int, fn func()) (stop func()) {
	var stopped atomic.Bool
	ended := times(count, func(int) <-chan struct{} {
		return r.spawn(func() { r.until(func() bool { fn(); return stopped.Load() }) })
	})
	return func() { stopped.Store(true); r.join(ended...) }
}

func (r *rig) join(ended ...<-chan struct{}) {
	for _, ch := range ended {
		receive(r, ch)
	}
}

func times[T any](count int, next func(index int) T) []T {
	list := make([]T, count)
	for i := range list {
		list[i] = next(i)
	}
	return list
}
