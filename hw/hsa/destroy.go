package hsa

import (
	"errors"
	"time"
)

// ROCr's destructor sleeps on one event that all queues share. On a kernel without
// event ages, ROCr's own thread can take the wake-up, and the destructor then
// sleeps until some other queue is destroyed. A spare queue is made for that.
const (
	destroyPatience = 250 * time.Millisecond
	maxSpareQueues  = 3
)

// DestroyQueue frees a queue from [Runtime.NewQueue], and drops the packets that have not finished.
func (r *Runtime) DestroyQueue(q *Queue) error { return r.destroyQueue(q, maxSpareQueues) }

func (r *Runtime) destroyQueue(q *Queue, spares int) (err error) {
	owner, ok := queueOwners.LoadAndDelete(q.Handle())
	if !ok {
		return errors.New("hsa: the queue is not from NewQueue, or was destroyed")
	}
	size := int(q.Size)
	destroyed := make(chan error, 1)
	go func() { destroyed <- call(r.queueDestroy, q.Handle()) }()
	for ; spares > 0; spares-- {
		select {
		case result := <-destroyed:
			return errors.Join(result, err)
		case <-time.After(destroyPatience):
		}
		spare, spareErr := r.NewQueue(owner.(queueOwner).gpu, size, func(Status) {})
		if spareErr == nil {
			spareErr = r.destroyQueue(spare, spares-1)
		}
		err = errors.Join(err, spareErr)
	}
	return errors.Join(<-destroyed, err)
}
