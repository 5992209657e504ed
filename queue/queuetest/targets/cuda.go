package targets

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/kernels"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
	"github.com/tidemark/tidemark/queue/queuetest"
)

// CUDA returns the target for a GPU of a CUDA or HIP driver, which may be a fake.
func CUDA(driver *cuda.Driver, index int, variant string) queuetest.Target {
	return queuetest.Target{
		Open: func(config pool.Config) (*pool.Device, error) {
			adapter, err := queue.OpenDriver(driver, index, queue.Config{Variant: variant})
			if err != nil {
				return nil, err
			}
			return pool.NewDevice(adapter, config)
		},
		NewQueue:    func(*pool.Device) (queuetest.Queue, error) { return newCUDAQueue(driver, index) },
		NewWork:     func(*pool.Device) (queuetest.Work, error) { return newCUDAWork(driver, index) },
		Synchronize: func(s *pool.Stream) error { return driver.SynchronizeStream(cuda.Stream(s.Native())) },
		ThreadContext: func() (uintptr, error) {
			handle, err := driver.CurrentContext()
			return uintptr(handle), err
		},
	}
}

func newCUDAQueue(driver *cuda.Driver, index int) (queuetest.Queue, error) {
	context, err := driver.PrimaryContext(index)
	if err != nil {
		return queuetest.Queue{}, err
	}
	stream, err := context.NewStream(cuda.StreamNonBlocking, 0)
	if err != nil {
		return queuetest.Queue{}, errors.Join(err, context.Close())
	}
	return queuetest.Queue{
		Native: uintptr(stream),
		Close:  func() error { return errors.Join(context.DestroyStream(stream), context.Close()) },
	}, nil
}

// cudaWork stores by a kernel, which is slow enough to be overtaken by a wrong
// marker. Real HIP runs no PTX, and stores by its own write-value.
type cudaWork struct {
	context *cuda.Context
	memory  *cuda.HostMemory
	kernels *kernels.Set
}

func newCUDAWork(driver *cuda.Driver, index int) (queuetest.Work, error) {
	context, err := driver.PrimaryContext(index)
	if err != nil {
		return nil, err
	}
	w := &cudaWork{context: context}
	if w.memory, err = context.NewHostMemory(queuetest.WorkWords); err == nil && kernels.RunOn(driver) {
		w.kernels, err = kernels.Load(context)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *cudaWork) Store(s *pool.Stream, word int, value uint64) error {
	if w.kernels == nil {
		return w.context.WriteValue(cuda.Stream(s.Native()), w.memory.Address(word), value)
	}
	return w.kernels.Store(cuda.Stream(s.Native()), 10*time.Microsecond, w.memory.Address(word), value)
}

func (w *cudaWork) Load(word int) uint64 { return atomic.LoadUint64(&w.memory.Words[word]) }

func (w *cudaWork) Close() (err error) {
	if w.kernels != nil {
		err = w.kernels.Close()
	}
	if w.memory != nil {
		err = errors.Join(err, w.memory.Close())
	}
	return errors.Join(err, w.context.Close())
}
