package targets

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/hw/standin/amd/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
)

// loadedHSA has native work only on the stand-in, which brings a kernel.
func loadedHSA(index int, _ string) (queuetest.Target, error) {
	runtime, err := hsa.Load()
	if err != nil {
		return queuetest.Target{}, err
	}
	gpus, err := runtime.GPUs()
	if err != nil || index < 0 || index >= len(gpus) {
		return queuetest.Target{}, err // Open refuses the index
	}
	target := queuetest.Target{
		NewQueue: func(d *pool.Device) (queuetest.Queue, error) {
			native, err := runtime.NewQueue(gpus[index].Agent, 4096, func(status hsa.Status) { go d.Fail(status) })
			if err != nil {
				return queuetest.Queue{}, err
			}
			return queuetest.Queue{Native: native.Handle(), Close: func() error { return runtime.DestroyQueue(native) }}, nil
		},
		Synchronize: func(s *pool.Stream) error { return synchronizeHSA(runtime, ffi.Pointer[hsa.Queue](s.Native())) },
	}
	if standIn, err := control.Load(); err == nil {
		target.NewWork = func(d *pool.Device) (queuetest.Work, error) { return &hsaWork{standIn: standIn, device: d}, nil }
	}
	return target, nil
}

// synchronizeHSA does what HSA programs do, since ROCr has no such call.
func synchronizeHSA(runtime *hsa.Runtime, native *hsa.Queue) error {
	signal, err := runtime.NewSignal(1, true)
	if err != nil {
		return err
	}
	for !runtime.TrySubmit(native, signal.Marker()) {
		time.Sleep(50 * time.Microsecond)
	}
	for limit := (hsa.Limit{Signal: signal, Below: 1}); signal.Load() > 0; {
		runtime.WaitEither(limit, limit)
	}
	return runtime.DestroySignal(signal)
}

// hsaWork stores by a kernel, which is slow enough to be overtaken by a wrong marker.
type hsaWork struct {
	standIn *control.StandIn
	device  *pool.Device
	words   [queuetest.WorkWords]uint64
	mutex   sync.Mutex
	args    []*control.Work // kept alive for the kernels
}

func (w *hsaWork) Store(s *pool.Stream, word int, value uint64) error {
	args := &control.Work{Duration: 10 * time.Microsecond, Target: &w.words[word], Value: value}
	w.mutex.Lock()
	w.args = append(w.args, args)
	w.mutex.Unlock()
	packet := w.standIn.Dispatch(args)
	packet.Header |= aql.Barrier
	w.standIn.Submit(s.Native(), packet)
	return nil
}

func (w *hsaWork) Load(word int) uint64 { return atomic.LoadUint64(&w.words[word]) }

// stillWritten keeps the work of lost devices from the collector: their kernels may yet run.
var stillWritten sync.Map

func (w *hsaWork) Close() error {
	if w.device.Err() != nil {
		stillWritten.Store(w, nil)
	}
	return nil
}
