package queue

import (
	"errors"
	"fmt"
	"math"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// cudaQueue is a CUstream or a hipStream_t.
type cudaQueue struct {
	adapter  *cudaAdapter
	stream   cuda.Stream
	borrowed bool
	native   uintptr
	counter  cudaWord // a copy, which the next user of the word leaves alone
	sleeper  cudaSleeper
	history  cudaHistory
	room     cudaRoom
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
	switch {
	case err != nil:
		return nil, cudaError(err)
	case q.stream.IsDefault():
		return cudaDefaultQueue{q, cuda.CurrentThread()}, nil
	}
	return q, nil
}

func (q *cudaQueue) borrow(native uintptr) error {
	q.native, q.stream = native, cuda.Stream(native)
	if q.stream == cuda.LegacyStream {
		q.stream = cuda.NullStream // the same stream, by the name that every HIP knows
	}
	if q.stream == cuda.PerThreadStream && !q.adapter.profile.perThread {
		return pool.Unsupported("the per-thread stream, before HIP 6,", q.adapter.traits.Info.Name)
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
		SharesHardware: true,
		GoMemory:       true,
		AwaitsCounters: true,
		Carries:        true,
	}
}

func (q *cudaQueue) Passed() uint64 { return q.counter.count() }

func (q *cudaQueue) Idle() (bool, error) {
	if !q.adapter.profile.tellsIdle || q.stream.IsDefault() {
		return false, nil
	}
	if q.room.begin(); !q.room.sure(0) {
		return false, nil
	}
	idle, err := q.adapter.QueryStreamRelaxed(q.stream)
	if idle {
		q.room.foundIdle()
	}
	return idle, cudaError(err)
}

func (q *cudaQueue) Capturing() (bool, error) {
	return cudaCapturing(q.adapter.IsCapturing(q.stream))
}

// Capture would crash NVIDIA's driver if another thread ended the capture meanwhile.
func (q *cudaQueue) Capture() (id uint64, err error) {
	// HIP 5 gives no capture info for the legacy stream, which is never captured.
	if capturing, err := q.Capturing(); !capturing {
		return 0, err
	}
	status, number, err := q.adapter.CaptureInfo(q.stream)
	if capturing, err := cudaCapturing(status, err); !capturing {
		return 0, err
	}
	return number + 1, nil // the driver's may be zero
}

func cudaCapturing(status cuda.CaptureStatus, err error) (bool, error) {
	if err == nil && status == cuda.CaptureInvalidated {
		err = cuda.ErrCaptureInvalidated
	}
	return err == nil && status == cuda.CaptureActive, cudaError(err)
}

func (q *cudaQueue) Submit(op pool.Op) (err error) {
	a := q.adapter
	if op.External && !a.Has(cuda.EventRecordWithFlags) {
		return pool.Unsupported("external events, before HIP 6.4,", a.traits.Info.Name)
	}
	for _, wait := range op.Waits {
		if err := a.await(q.stream, wait, op.External); err != nil {
			return cudaError(err)
		}
	}
	if op.Work != nil {
		if err := op.Work(pool.Loan{}); err != nil {
			return err
		}
	}
	if signal, ok := op.Signal.(*cudaEvent); ok && op.External {
		signal.external.Store(true)
		err = a.RecordExternal(signal.event, q.stream)
	} else if ok {
		err = a.Record(signal.event, q.stream)
	}
	if err == nil && op.Counted {
		q.history.counted = op.Seq
		err = a.WriteValue(q.stream, q.counter.device, q.counter.base+op.Seq)
	}
	if err != nil || !op.Lazy {
		return cudaError(err)
	}
	q.room.sentLazy()
	return q.checkLazyMarker(op.Seq, op.Counted)
}

func (a *cudaAdapter) await(stream cuda.Stream, wait pool.Dependency, external bool) error {
	if word, ok := wait.Signal.(*cudaWord); ok {
		return a.WaitValue(stream, word.device, word.base+max(wait.Count, 1))
	}
	event := wait.Signal.(*cudaEvent).event
	if external {
		return a.WaitExternal(stream, event)
	}
	return a.WaitEvent(stream, event)
}

var errCUDALazyCaptured = errors.New("a capture began while lazy marks were being sent: Flush the stream first")

// checkLazyMarker catches a capture that began during a marker that the caller
// did not send. An event is simply recorded again later. A counter write would
// be repeated by each replay and could report work done too early.
func (q *cudaQueue) checkLazyMarker(seq uint64, counted bool) error {
	capturing, err := q.Capturing()
	switch {
	case !capturing && !errors.Is(err, pool.ErrCaptured):
		return nil // the marker was sent; Check finds any other error
	case q.counter.count() >= seq:
		return nil // it has run, and whoever saw that may have begun the capture
	case counted:
		return fmt.Errorf("%w: %w", pool.ErrDeviceLost, errCUDALazyCaptured)
	}
	return fmt.Errorf("%w: %w", pool.ErrCaptured, errCUDALazyCaptured)
}
