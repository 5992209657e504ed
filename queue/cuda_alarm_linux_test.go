package queue_test

import (
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
)

// onFakeThatKeeps lets a test end with objects that a lost device had to leave.
func onFakeThatKeeps(t *testing.T, api cuda.API) cudaTest {
	fake := cudatest.New(api)
	rig := cudatest.NewRig(t, fake.Driver())
	rig.Fake = fake
	return newCUDATest(t, rig, "native")
}

// stallAlarm leaves s idle and its alarm set, as if the side stream shared a hardware queue with a shut gate.
func (t cudaTest) stallAlarm(s *pool.Stream) (resume func()) {
	resume = t.rig.Fake.Hang(cuda.EventSynchronize)
	slept, open := t.rig.Fake.Calls(cuda.EventSynchronize), t.rig.Shut(t, cuda.Stream(s.Native()), 0)
	finished := t.mark(s).Done()
	t.eventually("the alarm is set", func() bool { return t.rig.Fake.Calls(cuda.EventSynchronize) > slept })
	open()
	<-finished
	return resume
}

func TestCUDAStalledAlarmHoldsUpNoLazyMarker(outer *testing.T) {
	t := onFakeCUDA(outer)
	var launching sync.Mutex
	s, err := t.open().NewStream(pool.WithLock(&launching))
	t.check(err)
	defer t.stallAlarm(s)()
	launching.Lock()
	time.AfterFunc(20*time.Millisecond, launching.Unlock)
	t.check(s.Sync(t.ctx), t.ctx.Err())
}

func TestCUDAStalledAlarmHoldsUpNoCloseAfterAFault(outer *testing.T) {
	t := onFakeThatKeeps(outer, cuda.CUDA)
	d, _ := t.open(), t.open() // the close of a context's last device does wait
	s, _ := t.stream(d)
	defer t.stallAlarm(s)()
	d.Fail(nil)
	select {
	case <-cudaElsewhere(d.Close):
	case <-t.ctx.Done():
		t.Error("Close waits for the alarm")
	}
}

func TestCUDAAlarmThatWasLeftWaitingIsNotDestroyed(outer *testing.T) {
	t := onFakeThatKeeps(outer, cuda.HIP)
	d, fake := t.open(), t.rig.Fake
	s, native := t.stream(d)
	defer t.rig.Shut(t, native, 0)()
	m := t.mark(s)
	fake.FailNth(cuda.EventRecord, 1, cuda.ErrUnknown)
	t.want("Wait", m.Wait(t.ctx), pool.ErrDeviceLost)
	t.check(d.Close())
	if n := fake.Calls(cuda.StreamDestroy); n != 2 {
		t.Errorf("%d streams were destroyed, want the clock's and the idle alarm's", n)
	}
}
