package queue

import (
	"errors"
	"fmt"
	"math"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// cudaQueue is a CUstream or a hipStream_t.
type cudaQueue struct {
	adapter  *cudaAdapter
	stream   cuda.Stream
	borrowed bool
	native   uintptr
	thread   cuda.Thread // whose per-thread stream it is
	counter  cudaWord    // a copy, which the next user of the word leaves alone
	sleeper  cudaSleeper
	history  cudaHistory
	captured atomic.Bool // at the last look, so that the next needs only one call
}

func (a *cudaAdapter) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	q := &cudaQueue{adapter: a, borrowed: config.Borrowed}
	q.sleeper.woken = make(chan struct{}, 1)
	counter, err := config.Host.Counter(a.counters)
	if err != nil {
		return nil, err
	}
	q.counter = *counter.(*cudaWord)
	if config.Borrowed {
		err = q.borrow(config.Native)
	} else {
		q.stream, err = a.NewStream(cuda.StreamNonBlocking, -max(config.Priority, -math.MaxInt))
		q.native = uintptr(q.stream)
	}
	if err != nil {
		return nil, cudaError(err)
	}
	return q, nil
}

func (q *cudaQueue) borrow(native uintptr) error {
	q.native, q.stream = native, cuda.Stream(native)
	if q.stream == cuda.LegacyStream {
		q.stream = cuda.NullStream // the same stream, by the name that every HIP knows
	}
	if q.stream == cuda.PerThreadStream {
		if !q.adapter.profile.perThread {
			return pool.Unsupported("the per-thread stream, before HIP 6,", q.adapter.traits.Info.Name)
		}
		q.thread = cuda.CurrentThread()
	}
	owned, err := q.adapter.Owns(q.stream)
	if err == nil && !owned {
		return fmt.Errorf("stream %#x is not in the context of %s: %w", native, q.adapter.traits.Info.Name, pool.ErrWrongDevice)
	}
	return err
}

func (q *cudaQueue) Traits() pool.QueueTraits {
	return pool.QueueTraits{
		Native: q.native,
		// Work on the legacy stream invalidates the capture of any blocking
		// stream, so none may be sent behind the caller's back.
		CallerOnly:     q.stream.IsDefault(),
		ThreadBound:    q.stream == cuda.PerThreadStream,
		GoMemory:       true,
		AwaitsCounters: true,
		Carries:        true,
	}
}

func (q *cudaQueue) Passed() uint64 { return q.counter.count() }

var errCUDAWrongThread = errors.New("tidemark: the per-thread stream takes work only on the OS thread that borrowed it; see runtime.LockOSThread")

// inContext runs calls that name the stream. A default stream is that of the current context.
func (q *cudaQueue) inContext(calls func() error) error {
	if !q.stream.IsDefault() {
		return cudaError(calls())
	}
	scope, err := q.adapter.Enter()
	if err != nil {
		return cudaError(err)
	}
	if q.stream == cuda.PerThreadStream && q.thread != cuda.CurrentThread() {
		err = errCUDAWrongThread
	} else {
		err = calls()
	}
	if err := scope.Leave(); err != nil {
		// The calls may have been made, so their marker cannot be sent again.
		return fmt.Errorf("%w: %w", pool.ErrDeviceLost, err)
	}
	return cudaError(err)
}

func (q *cudaQueue) Capture() (id uint64, err error) {
	err = q.inContext(func() error {
		// HIP 5 gives no capture info for the legacy stream, which is never captured.
		if !q.captured.Load() {
			if status, err := q.adapter.IsCapturing(q.stream); err != nil || status == cuda.CaptureNone {
				return err
			}
		}
		status, number, err := q.adapter.CaptureInfo(q.stream)
		q.captured.Store(status == cuda.CaptureActive)
		switch {
		case err != nil:
			return err
		case status == cuda.CaptureInvalidated:
			return cuda.ErrCaptureInvalidated
		case status == cuda.CaptureActive:
			id = number + 1 // the driver's may be zero
		}
		return nil
	})
	return id, err
}

func (q *cudaQueue) Submit(op pool.Op) error {
	if op.External && !q.adapter.Has(cuda.EventRecordWithFlags) {
		return pool.Unsupported("external events, before HIP 6.4,", q.adapter.traits.Info.Name)
	}
	if len(op.Waits) > 0 {
		if err := q.inContext(func() error { return q.adapter.await(q.stream, op.External, op.Waits...) }); err != nil {
			return err
		}
	}
	if op.Work != nil {
		if err := op.Work(pool.Loan{}); err != nil {
			return err
		}
	}
	if op.Signal == nil && !op.Counted {
		return nil
	}
	if err := q.inContext(func() error { return q.complete(&op) }); err != nil {
		return err
	}
	if op.Counted {
		q.history.counted = op.Seq
	}
	if op.Lazy {
		q.history.sentLazy()
		return q.checkLazyMarker(op.Counted)
	}
	return nil
}

func (a *cudaAdapter) await(stream cuda.Stream, external bool, waits ...pool.Dependency) (err error) {
	for _, wait := range waits {
		switch signal := wait.Signal.(type) {
		case *cudaWord:
			err = a.WaitValue(stream, signal.device, signal.base+max(wait.Count, 1))
		case *cudaEvent:
			if external {
				err = a.WaitExternal(stream, signal.event)
			} else {
				err = a.WaitEvent(stream, signal.event)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *cudaQueue) complete(op *pool.Op) (err error) {
	if signal, ok := op.Signal.(*cudaEvent); ok {
		if op.External {
			signal.external.Store(true)
			return q.adapter.RecordExternal(signal.event, q.stream)
		}
		err = q.adapter.Record(signal.event, q.stream)
	}
	if err == nil && op.Counted {
		err = q.adapter.WriteValue(q.stream, q.counter.device, q.counter.base+op.Seq)
	}
	return err
}

var errCUDALazyCaptured = errors.New("a capture began while lazy marks were being sent: Flush the stream first")

// checkLazyMarker catches a capture that began during a marker that the caller
// did not send. An event is simply recorded again later. A counter write would
// be repeated by each replay and could report work done too early.
func (q *cudaQueue) checkLazyMarker(counted bool) error {
	id, err := q.Capture()
	switch {
	case id == 0 && !errors.Is(err, pool.ErrCaptured):
		return nil // the marker was sent; Check finds any other error
	case counted:
		return fmt.Errorf("%w: %w", pool.ErrDeviceLost, errCUDALazyCaptured)
	}
	return fmt.Errorf("%w: %w", pool.ErrCaptured, errCUDALazyCaptured)
}

func (q *cudaQueue) Close(lost bool) error {
	if lost && q.busy() {
		q.adapter.abandoned.Store(true)
		if q.adapter.API() == cuda.HIP {
			return nil // HIP's destroy would wait
		}
	}
	if q.borrowed {
		return nil
	}
	return cudaUnlessFatal(q.adapter.DestroyStream(q.stream))
}

// busy reports whether the stream may still run work. It does not ask about
// the caller's streams, for that would invalidate their capture.
func (q *cudaQueue) busy() bool {
	if q.borrowed {
		return true
	}
	if id, _ := q.Capture(); id != 0 {
		return true
	}
	var idle bool
	err := q.adapter.Do(func() (err error) {
		idle, err = q.adapter.QueryStream(q.stream)
		return err
	})
	return !idle && !cuda.CodeOf(err).Fatal()
}
