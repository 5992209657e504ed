package queue

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"runtime/debug"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
)

// An hsaQueue is the AQL writer on one of ROCr's queues.
type hsaQueue struct {
	*AQLWriter
	*hsaSleeper
	device   *hsaDevice
	native   *hsa.Queue
	borrowed bool
}

func (d *hsaDevice) NewQueue(config pool.QueueConfig) (_ pool.Queue, err error) {
	if err := hsaFaults.connect(d, config.Host); err != nil {
		return nil, err
	}
	q := &hsaQueue{device: d, borrowed: config.Borrowed}
	if config.Borrowed {
		q.native, err = d.adopt(config)
	} else {
		q.native, err = d.create(config)
	}
	if err != nil {
		return nil, err
	}
	if err := q.prepare(config); err != nil {
		return nil, errors.Join(err, q.Close(false))
	}
	return q, nil
}

func (d *hsaDevice) create(config pool.QueueConfig) (*hsa.Queue, error) {
	depth, err := AQLDepth(config)
	if err != nil {
		return nil, err
	}
	if depth > d.gpu.MaxQueueSize {
		return nil, fmt.Errorf("%w: a ring on %s holds up to %d packets, not %d",
			pool.ErrExhausted, d.traits.Info.Name, d.gpu.MaxQueueSize, config.Depth)
	}
	if err := hsaOrphans.reap(d.runtime); err != nil {
		return nil, err
	}
	return d.runtime.NewQueue(d.gpu.Agent, max(depth, d.gpu.MinQueueSize), func(status hsa.Status) {
		go config.Host.Fail(fmt.Errorf("HSA queue error: %w", status))
	})
}

func (d *hsaDevice) adopt(config pool.QueueConfig) (*hsa.Queue, error) {
	queue, err := hsaInspect(config.Native, "hsa_queue_t of a GPU", func(q *hsa.Queue) bool {
		kind := q.Doorbell.Kind
		return q.Type <= hsa.Cooperative && q.Features&hsa.KernelDispatch != 0 && bits.OnesCount32(q.Size) == 1 &&
			(kind == hsa.Doorbell || kind == hsa.LegacyDoorbell || kind == hsa.UserSignal)
	})
	if err != nil {
		return nil, err
	}
	if queue.Type == hsa.SingleProducer && !config.Locked {
		return nil, pool.Unsupported("a single-producer queue without WithLock", d.traits.Info.Name)
	}
	switch agent, err := d.runtime.QueueAgent(queue); {
	case errors.Is(err, errors.ErrUnsupported):
	case err != nil:
		return nil, err
	case agent != d.gpu.Agent:
		return nil, fmt.Errorf("%w: queue %#x is not on %s", pool.ErrWrongDevice, config.Native, d.traits.Info.Name)
	}
	return queue, nil
}

// hsaInspect reads what a caller's handle points to before ROCr does, which would crash on a wrong one.
func hsaInspect[T any](handle uintptr, what string, plausible func(*T) bool) (object *T, err error) {
	err = fmt.Errorf("tidemark: %#x is no %s", handle, what)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	if handle%hsa.Alignment != 0 || !plausible(ffi.Pointer[T](handle)) {
		return nil, err
	}
	return ffi.Pointer[T](handle), nil
}

func (q *hsaQueue) prepare(config pool.QueueConfig) (err error) {
	d := q.device
	// The hardware may read this setting only once, so it cannot wait for the first timed mark.
	if err := d.runtime.EnableStamps(q.native); err != nil {
		return err
	}
	if !q.borrowed && config.Priority != 0 {
		priority := hsa.Priority(int(hsa.NormalPriority) + cmp.Compare(config.Priority, 0))
		if err := d.runtime.SetPriority(q.native, priority); err != nil {
			return err
		}
	}
	if q.hsaSleeper, err = newHSASleeper(d.runtime); err != nil {
		return err
	}
	q.AQLWriter, err = NewAQLWriter(newHSARing(d.runtime, q.native, d.apiOnly), d.kinds, config.Host)
	return err
}

func (q *hsaQueue) Traits() pool.QueueTraits {
	return pool.QueueTraits{Native: q.native.Handle(), AwaitsCounters: q.device.barrierValue, Carries: true}
}

// Submit acquires at system scope after a wait for the host, a copy engine or
// another library, whose writes this GPU's caches may not show.
func (q *hsaQueue) Submit(op pool.Op) error {
	for _, wait := range op.Waits {
		if use := wait.Signal.(*hsaSignal).use; use == hsaGateSignal || use == hsaBorrowedSignal {
			op.Scope = pool.ScopeSystem
		}
	}
	return q.AQLWriter.Submit(op)
}

func (q *hsaQueue) Close(lost bool) error {
	var err error
	if q.hsaSleeper != nil {
		err = q.close()
	}
	switch {
	case q.borrowed:
		return err
	case lost:
		return errors.Join(err, hsaOrphans.add(q.device.runtime, q.native))
	}
	return errors.Join(err, q.device.runtime.DestroyQueue(q.native))
}
