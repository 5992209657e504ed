package queue

import (
	"errors"
	"fmt"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// cudaDefaultQueue is a default stream. Its name means a stream of the current
// context, so each call that names it makes the device's context current.
type cudaDefaultQueue struct {
	*cudaQueue
	thread cuda.Thread // whose it is, if it is the per-thread stream
}

func (q cudaDefaultQueue) Capturing() (capturing bool, err error) {
	err = q.inContext(func() (err error) {
		capturing, err = q.cudaQueue.Capturing()
		return err
	})
	return capturing, err
}

func (q cudaDefaultQueue) Capture() (id uint64, err error) {
	err = q.inContext(func() (err error) {
		id, err = q.cudaQueue.Capture()
		return err
	})
	return id, err
}

func (q cudaDefaultQueue) Submit(op pool.Op) error {
	return q.inContext(func() error { return q.cudaQueue.Submit(op) })
}

var errCUDAWrongThread = errors.New("tidemark: the per-thread stream takes work only on the OS thread that borrowed it; see runtime.LockOSThread")

func (q cudaDefaultQueue) inContext(calls func() error) (err error) {
	scope, err := q.adapter.Enter()
	if err != nil {
		return cudaError(err)
	}
	defer func() {
		if failed := scope.Leave(); failed != nil {
			// The calls may have been made, so their marker cannot be sent again.
			err = fmt.Errorf("%w: %w", pool.ErrDeviceLost, failed)
		}
	}()
	if q.stream == cuda.PerThreadStream && q.thread != cuda.CurrentThread() {
		return errCUDAWrongThread
	}
	return calls()
}
