package queue_test

// These tests put a step of another goroutine's between two of a call's.

import (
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
