package queue_test

// These tests put a step of another goroutine's between two of a call's.

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// A stepLock guards nothing. Each Unlock runs its step, until that reports that it is through.
type stepLock struct{ step func() (through bool) }

func (*stepLock) Lock()         {}
func (*stepLock) TryLock() bool { return true }

func (l *stepLock) Unlock() {
	if step := l.step; step != nil {
		if l.step = nil; !step() {
			l.step = step
		}
	}
}

func TestCUDACallOverlapsNoKernelThatIsLaunchedUnderTheLock(outer *testing.T) {
	t := onFakeCUDA(outer)
	native, lock := t.rig.Stream(t, cuda.StreamNonBlocking), new(stepLock)
	s, err := t.open().BorrowStream(uintptr(native), pool.WithLock(lock))
	t.check(err)
	t.mark(s)
	recorded := t.rig.Fake.Calls(cuda.EventRecord)
	lock.step = func() (through bool) {
		if through = t.rig.Fake.Calls(cuda.EventRecord) > recorded; through {
			t.check(t.add(native, 10*time.Millisecond, 1, 1, 1))
		}
		return through
	}
	t.check(s.Call(func() {
		before := t.rig.Load(1)
		if time.Sleep(50 * time.Millisecond); t.rig.Load(1) != before {
			t.Error("a kernel of the stream finished during the call")
		}
	}), s.Sync(t.ctx))
	t.wantWord(1, 1)
}

func TestCUDACloseDuringACapturedRecordKeepsNoSignal(outer *testing.T) {
	t := onFakeCUDA(outer)
	d, native, lock := t.open(), t.rig.Stream(t, cuda.StreamNonBlocking), new(stepLock)
	s, err := d.BorrowStream(uintptr(native), pool.WithLock(lock))
	t.check(err)
	recorded := t.rig.Fake.Calls(cuda.EventRecord)
	lock.step = func() (through bool) {
		if through = t.rig.Fake.Calls(cuda.EventRecord) > recorded; through {
			t.check(<-cudaElsewhere(s.Close))
		}
		return through
	}
	t.rig.Graph(t, native, cuda.CaptureRelaxed, func() { t.mark(s) })
	if n := cudaSignalsInUse(d); n != 0 {
		t.Errorf("%d signals are in use with no stream open", n)
	}
}

// A pauseLock is a mutex whose next Lock but one waits to be resumed.
type pauseLock struct {
	sync.Mutex
	locks            atomic.Int64
	reached, resumed chan struct{}
}

func (l *pauseLock) Lock() {
	if l.locks.Add(1) == 2 {
		close(l.reached)
		<-l.resumed
	}
	l.Mutex.Lock()
}

func TestCUDARecordReachesGraphsWhileAnotherStalls(outer *testing.T) {
	t := onFakeCUDA(outer)
	d, lock := t.open(), &pauseLock{reached: make(chan struct{}), resumed: make(chan struct{})}
	lock.locks.Store(2)
	stalled, err := d.NewStream(pool.WithLock(lock))
	t.check(err)
	producer, nativeProducer := t.stream(d)
	consumer, nativeConsumer := t.stream(d)
	e := t.event(d, 0)
	graph := t.rig.Graph(t, nativeConsumer, cuda.CaptureGlobal, func() { t.check(e.Block(consumer, pool.External)) })
	t.mark(stalled)
	open := t.rig.Shut(t, nativeProducer, 0)
	defer open()

	lock.locks.Store(0) // the marker's lock, then that of the graphs' event
	recorded := cudaElsewhere(func() error { return e.Record(stalled) })
	<-lock.reached
	t.check(e.Record(producer), t.rig.LaunchGraph(graph, nativeConsumer))
	close(lock.resumed)
	after := t.mark(consumer)
	time.Sleep(50 * time.Millisecond)
	t.wantDone(after, false)
	open()
	t.check(<-recorded, after.Wait(t.ctx))
}
