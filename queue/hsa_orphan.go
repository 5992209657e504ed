package queue

import (
	"errors"
	"slices"
	"sync"

	"github.com/tidemark/tidemark/hw/hsa"
)

// hsaOrphans holds the own queues of lost devices until their work has drained.
// Destroying one sooner could wait on a hung GPU, and would strand any borrowed
// queue that waits for its signals.
var hsaOrphans hsaOrphanage

type hsaOrphanage struct {
	mutex  sync.Mutex
	queues []*hsaOrphan
}

type hsaOrphan struct {
	native  *hsa.Queue
	drained *hsa.Signal // completed by the queue's last packet
	sent    bool        // that packet has found room
}

func (o *hsaOrphanage) add(runtime *hsa.Runtime, native *hsa.Queue) error {
	drained, err := runtime.NewSignal(1, false)
	if err != nil {
		return err
	}
	orphan := &hsaOrphan{native, drained, runtime.TrySubmit(native, drained.Marker())}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.queues = append(o.queues, orphan)
	return nil
}

// reap destroys the queues that have drained. It never waits for one.
func (o *hsaOrphanage) reap(runtime *hsa.Runtime) (err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.queues = slices.DeleteFunc(o.queues, func(orphan *hsaOrphan) bool {
		orphan.sent = orphan.sent || runtime.TrySubmit(orphan.native, orphan.drained.Marker())
		if orphan.drained.Load() != 0 {
			return false
		}
		err = errors.Join(err, runtime.DestroyQueue(orphan.native), runtime.DestroySignal(orphan.drained))
		return true
	})
	return err
}
