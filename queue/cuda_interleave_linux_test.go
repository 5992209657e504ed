package queue_test

// These tests put a step of another goroutine's between two of a call's.

import (
	"runtime"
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

// A pauseLock is a mutex of which one Lock waits to be resumed.
type pauseLock struct {
	sync.Mutex
	left             atomic.Int64
	reached, resumed chan struct{}
}

func (l *pauseLock) Lock() {
	if l.left.Add(-1) == 0 {
		close(l.reached)
		<-l.resumed
	}
	l.Mutex.Lock()
}

// A graphRace is an event, a stream whose record of it can be paused, and a stream that replays a wait for it.
type graphRace struct {
	cudaTest
	e                pool.Event
	paused, consumer *pool.Stream
	lock             *pauseLock
	graph            cuda.GraphExec
}

// A plain record takes its stream's lock for the marker, and again for the graphs.
const (
	beforeMarker = 1
	beforeGraphs = 2
)

func newGraphRace(outer *testing.T) *graphRace {
	t := &graphRace{cudaTest: onFakeCUDA(outer), lock: &pauseLock{reached: make(chan struct{}), resumed: make(chan struct{})}}
	d := t.open()
	var err error
	t.paused, err = d.NewStream(pool.WithLock(t.lock))
	t.check(err)
	t.mark(t.paused) // fills the pool
	t.consumer, _ = t.stream(d)
	t.e = t.event(d, 0)
	return t
}

// pause starts a record, and returns a function that lets it finish.
func (t *graphRace) pause(at int64, record func(*pool.Stream) error) (finish func()) {
	t.lock.left.Store(at)
	recorded := cudaElsewhere(func() error { return record(t.paused) })
	<-t.lock.reached
	return func() {
		close(t.lock.resumed)
		t.check(<-recorded)
	}
}

func (t *graphRace) record(s *pool.Stream) error { return t.e.Record(s) }

func (t *graphRace) captureWait() {
	t.graph = t.rig.Graph(t, cuda.Stream(t.consumer.Native()), cuda.CaptureRelaxed, func() { t.check(t.e.Block(t.consumer, pool.External)) })
}

// catchingUp returns when the event's first External call stands in the making of its side stream.
func (t *graphRace) catchingUp(call func(*pool.Stream, ...pool.Flags) error) (result <-chan error, resume func()) {
	made, resume := t.rig.Fake.Calls(cuda.StreamCreate), t.rig.Fake.Hang(cuda.StreamCreate)
	result = cudaElsewhere(func() error { return call(t.consumer, pool.External) })
	t.eventually("the side stream is being made", func() bool { return t.rig.Fake.Calls(cuda.StreamCreate) > made })
	return result, resume
}

func (t *graphRace) shut(s *pool.Stream) (open func()) {
	return t.rig.Shut(t, cuda.Stream(s.Native()), 0)
}

// heldReplay replays the wait, checks that it holds, and returns the mark after it.
func (t *graphRace) heldReplay() pool.Mark {
	t.Helper()
	t.check(t.rig.LaunchGraph(t.graph, cuda.Stream(t.consumer.Native())))
	after := t.mark(t.consumer)
	time.Sleep(50 * time.Millisecond)
	t.wantDone(after, false)
	return after
}

// wantHeldUntil checks that the event, and a new replay, are pending until open is called.
func (t *graphRace) wantHeldUntil(open func()) {
	t.Helper()
	defer open()
	after := t.heldReplay()
	if done, err := t.e.Query(); done || err != nil {
		t.Errorf("Query() = %v, %v", done, err)
	}
	open()
	t.check(after.Wait(t.ctx), t.e.Wait(t.ctx))
}

func TestCUDAGraphFollowsARecordThatRacesItsFirstBlock(outer *testing.T) {
	t := newGraphRace(outer)
	open := t.shut(t.paused)
	finish := t.pause(beforeMarker, t.record)
	t.captureWait()
	finish()
	t.wantHeldUntil(open)
}

func TestCUDAGraphFollowsARecordThatComesWhileItCatchesUp(outer *testing.T) {
	t := newGraphRace(outer)
	earlier, nativeEarlier := t.stream(t.paused.Device())
	openEarlier, open := t.rig.Shut(t, nativeEarlier, 1), t.shut(t.paused)
	t.check(t.e.Record(earlier))
	t.graph = t.rig.Graph(t, cuda.Stream(t.consumer.Native()), cuda.CaptureRelaxed, func() {
		blocked, resume := t.catchingUp(t.e.Block)
		finish := t.pause(beforeGraphs, t.record)
		time.AfterFunc(20*time.Millisecond, resume) // by then the record waits for its turn
		finish()
		t.check(<-blocked)
	})
	openEarlier()
	t.wantHeldUntil(open)
}

func TestCUDAGraphFollowsARecordThatItsFirstRecordOvertakes(outer *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the External record goes on first
	t := newGraphRace(outer)
	defer t.shut(t.paused)()
	finish := t.pause(beforeMarker, t.record)
	t.rig.Graph(t, cuda.Stream(t.consumer.Native()), cuda.CaptureRelaxed, func() {
		recorded, resume := t.catchingUp(t.e.Record)
		time.AfterFunc(20*time.Millisecond, resume)
		finish()
		t.check(<-recorded)
	})
	time.Sleep(20 * time.Millisecond)
	if done, err := t.e.Query(); done || err != nil {
		t.Errorf("Query() = %v, %v behind a shut gate", done, err)
	}
}

func TestCUDAGraphFollowsTheLaterOfRacingRecords(outer *testing.T) {
	t := newGraphRace(outer)
	idle, _ := t.stream(t.paused.Device())
	t.captureWait()
	open := t.shut(t.paused)
	finish := t.pause(beforeGraphs, t.record)
	t.check(t.e.Record(idle))
	finish()
	t.wantHeldUntil(open)
}

func TestCUDAGraphFollowsNoRecordOnceThatLost(outer *testing.T) {
	t := newGraphRace(outer)
	winner, _ := t.stream(t.paused.Device())
	t.captureWait()
	open := t.shut(winner)
	finish := t.pause(beforeGraphs, t.e.RecordOnce)
	t.check(t.e.RecordOnce(winner))
	finish()
	t.wantHeldUntil(open)
}

func TestCUDAGraphFollowsARecordOnceThatIsTriedAgain(outer *testing.T) {
	t := newGraphRace(outer)
	open := t.shut(t.paused)
	finish := t.pause(beforeMarker, func(s *pool.Stream) error {
		t.want("RecordOnce", t.e.RecordOnce(s), cuda.ErrOutOfMemory)
		return nil
	})
	t.captureWait()
	t.eventually("the side stream has closed", func() bool { return t.paused.Device().Stats().Streams == 2 })
	t.rig.Fake.FailNth(cuda.EventRecord, beforeGraphs, cuda.ErrOutOfMemory)
	finish()
	t.check(t.e.RecordOnce(t.paused))
	t.wantHeldUntil(open)
}

func TestCUDAGraphFollowsNoRecordOnceThatLostBeforeItsFirstNode(outer *testing.T) {
	t := newGraphRace(outer)
	replaying, native := t.stream(t.paused.Device())
	finish := t.pause(beforeMarker, t.e.RecordOnce)
	signalling := t.rig.Graph(t, native, cuda.CaptureRelaxed, func() { t.check(t.e.Record(replaying, pool.External)) })
	t.check(t.e.Record(replaying))
	t.captureWait()
	defer t.shut(replaying)()
	t.check(t.rig.LaunchGraph(signalling, native))
	finish()
	t.heldReplay()
}
