package pool_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidemark/tidemark/hw/cpu"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// A queue sees markers, not marks: a thousand lazy marks cost it one.
func ExampleQueue() {
	submissions := 0
	device := (&toy{submitted: func(pool.Op) { submissions++ }}).open()
	defer device.Close()
	stream := sure(device.NewStream())
	for range 1000 {
		stream.LazyMark()
	}
	okay(stream.Flush())
	fmt.Println(submissions)
	// Output: 1
}

func ExampleQueueConfig() {
	device := (&toy{wrap: func(q *toyQueue, config pool.QueueConfig) (pool.Queue, error) {
		if config.Borrowed {
			return nil, pool.Unsupported("BorrowStream", "toy:0")
		}
		fmt.Println("priority", config.Priority)
		return q, nil
	}}).open()
	defer device.Close()
	sure(device.NewStream(pool.WithPriority(2)))
	_, err := device.BorrowStream(0x40)
	fmt.Println(errors.Is(err, errors.ErrUnsupported))
	// Output:
	// priority 2
	// true
}

// Where nobody else may submit, a lazy mark sends its marker at once.
func ExampleQueueTraits() {
	for _, callerOnly := range []bool{false, true} {
		device := (&toy{traits: pool.QueueTraits{CallerOnly: callerOnly}}).open()
		sure(device.NewStream()).LazyMark()
		fmt.Println(device.Stats().Markers)
		okay(device.Close())
	}
	// Output:
	// 0
	// 1
}

func ExampleNeed() {
	var need pool.Need
	device := (&toy{planned: func(n pool.Need) { need = n }}).open()
	defer device.Close()
	okay(sure(device.NewEvent(pool.Timing | pool.Blocking)).Record(sure(device.NewStream())))
	fmt.Println("timed", need.Timed, "blocking", need.Blocking, "lazy", need.Lazy)
	// Output: timed true blocking true lazy false
}

// A countingQueue spends a signal only on a marker that needs one.
type countingQueue struct{ *toyQueue }

func (q countingQueue) Plan(need pool.Need) pool.Plan {
	if need.Timed || need.Native {
		return pool.Plan{Signal: q.toy.kind, Counted: true}
	}
	return pool.Plan{Counted: true}
}

func ExamplePlan() {
	device := (&toy{wrap: func(q *toyQueue, config pool.QueueConfig) (pool.Queue, error) {
		_, err := config.Host.Counter(q.toy.kind)
		return countingQueue{q}, err
	}}).open()
	defer device.Close()
	stream := sure(device.NewStream())
	gate := sure(stream.Hold())
	defer gate.Open()
	before := device.Stats().SignalsCreated
	for range 100 {
		sure(stream.Mark())
	}
	fmt.Println(device.Stats().SignalsCreated-before, "signals for 100 pending markers")
	// Output: 0 signals for 100 pending markers
}

func ExampleOp() {
	var ops []string
	device := (&toy{submitted: func(op pool.Op) {
		ops = append(ops, fmt.Sprintf("marker %d, %d waits, timed %v", op.Seq, len(op.Waits), op.Timed))
	}}).open()
	defer device.Close()
	stream := sure(device.NewStream())
	sure(stream.Hold()).Open()
	okay(sure(device.NewEvent(pool.Timing)).Record(stream))
	fmt.Println(ops[0])
	fmt.Println(ops[1])
	// Output:
	// marker 1, 1 waits, timed false
	// marker 2, 0 waits, timed true
}

// Awaiting a pending mark gives the waiting queue the signal of that mark's marker.
func ExampleDependency() {
	var last pool.Op
	var waitsFor pool.Dependency
	device := (&toy{submitted: func(op pool.Op) {
		if last = op; len(op.Waits) > 0 {
			waitsFor = op.Waits[0]
		}
	}}).open()
	defer device.Close()
	producer, consumer := sure(device.NewStream()), sure(device.NewStream())
	defer sure(producer.Hold()).Open()
	mark := sure(producer.Mark())
	signal := last.Signal

	okay(consumer.Await(mark))
	fmt.Println(waitsFor == pool.Dependency{Signal: signal})
	// Output: true
}

func ExampleScope() {
	var scope pool.Scope
	device := (&toy{submitted: func(op pool.Op) { scope = op.Scope }}).open()
	defer device.Close()
	stream := sure(device.NewStream())
	sure(stream.Mark(pool.ReleaseToDevice))
	fmt.Println(scope == pool.ScopeDevice)
	sure(stream.Mark())
	fmt.Println(scope == pool.ScopeSystem)
	// Output:
	// true
	// true
}

// A runtime's own submission carries a mark. What the queue does not lend, it does itself.
func ExampleLoan() {
	device := (&toy{traits: pool.QueueTraits{Carries: true}}).open()
	defer device.Close()
	mark := sure(sure(device.NewStream()).Carry(func(loan pool.Loan) error {
		fmt.Printf("launch after %v, and signal %#x\n", loan.Waits, loan.Signal)
		return nil
	}, 0))
	okay(mark.Wait(context.Background()))
	// Output: launch after [], and signal 0x0
}

// A reservation fails at a full ring and never waits. queue.AQLWriter is the Reserver of every AQL device.
func ExampleReserver() {
	ring := cpu.NewAgent().NewQueue(8, cpu.Handlers{Interrupt: func() {}})
	defer ring.Stop()
	var reserver pool.Reserver = sure(queue.NewAQLWriter(ring, queue.AQLKinds{}, pool.Host{}))
	reserved := 0
	for _, _, ok := reserver.Reserve(pool.Op{}); ok; _, _, ok = reserver.Reserve(pool.Op{}) {
		reserved++
	}
	fmt.Println(reserved, "of", reserver.Capacity())
	reserver.Cancel(0, reserver.Position())
	// Output: 8 of 8
}

// A sleepingQueue has a driver's wait that cannot be ended, so it bounds each sleep.
type sleepingQueue struct {
	*toyQueue
	asleep func()
}

func (q sleepingQueue) Wake() {}

func (q sleepingQueue) Sleep(pool.Dependency) error {
	q.asleep()
	time.Sleep(2 * time.Millisecond)
	return nil
}

func ExampleSleeper() {
	var gate pool.Gate
	asleep := sync.OnceFunc(func() {
		fmt.Println("the stream's waiters sleep in the driver")
		gate.Open()
	})
	device := (&toy{wrap: func(q *toyQueue, _ pool.QueueConfig) (pool.Queue, error) { return sleepingQueue{q, asleep}, nil }}).open()
	defer device.Close()
	stream := sure(device.NewStream())
	gate = sure(stream.Hold())
	okay(sure(stream.Mark(pool.Blocking)).Wait(context.Background()))
	// Output: the stream's waiters sleep in the driver
}

// An idleQueue is given no work but markers, and Sync asks only when those have finished.
type idleQueue struct{ *toyQueue }

func (idleQueue) Idle() (bool, error) { return true, nil }

func ExampleIdler() {
	device := (&toy{wrap: func(q *toyQueue, _ pool.QueueConfig) (pool.Queue, error) { return idleQueue{q}, nil }}).open()
	defer device.Close()
	okay(sure(device.NewStream()).Sync(context.Background()))
	fmt.Println(device.Stats().Markers, "markers")
	// Output: 0 markers
}

// A capturedQueue is being captured into a graph.
type capturedQueue struct{ *toyQueue }

func (capturedQueue) Capture() (id uint64, err error) { return 7, nil }

// What a graph cannot hold is refused before it reaches the driver.
func ExampleCapturer() {
	device := (&toy{wrap: func(q *toyQueue, _ pool.QueueConfig) (pool.Queue, error) { return capturedQueue{q}, nil }}).open()
	defer device.Close()
	_, err := sure(device.NewStream()).Hold()
	fmt.Println(errors.Is(err, pool.ErrCaptured))
	// Output: true
}

// A sensedQueue tells that it is being captured, and is then not asked by which capture.
type sensedQueue struct{ capturedQueue }

func (sensedQueue) Capturing() (bool, error) {
	fmt.Println("sensed")
	return true, nil
}

func ExampleCaptureSensor() {
	device := (&toy{wrap: func(q *toyQueue, _ pool.QueueConfig) (pool.Queue, error) { return sensedQueue{capturedQueue{q}}, nil }}).open()
	stream := sure(device.NewStream())
	fmt.Println(errors.Is(stream.Sync(context.Background()), pool.ErrCaptured))
	device.Fail(nil)
	okay(device.Close())
	// Output:
	// sensed
	// true
}
