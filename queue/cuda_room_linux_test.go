package queue_test

// These tests meet a launch that waits for room, and a marker that another goroutine sends.

import (
	"errors"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
)

// overfill leaves a submitter waiting for room in the fake's stream, until drain.
func (t cudaTest) overfill(native cuda.Stream) (drain func()) {
	open := t.rig.Shut(t, native, 0)
	before := t.rig.Fake.Calls(cuda.StreamWriteValue)
	submitted := cudaElsewhere(func() error {
		return t.rig.Do(func() (err error) {
			for range cudatest.QueueDepth {
				err = errors.Join(err, t.rig.WriteValue(native, t.rig.Address(1), 1))
			}
			return err
		})
	})
	t.eventually("the stream is full", func() bool { return t.rig.Fake.Calls(cuda.StreamWriteValue) >= before+cudatest.QueueDepth })
	return func() { open(); <-submitted }
}

// wantPrompt fails if a call returns only after drain, which it calls in any case.
func (t cudaTest) wantPrompt(what string, result <-chan error, drain func()) error {
	t.Helper()
	select {
	case err := <-result:
		drain()
		return err
	case <-time.After(3 * time.Second):
		t.Errorf("%s waits for room", what)
		drain()
		return <-result
	}
}

func TestCUDACloseAfterAFaultOutlastsNoLaunchThatWaitsForRoom(outer *testing.T) {
	fake := cudatest.New(cuda.CUDA) // unchecked, since a lost device keeps what its work may write
	t := newCUDATest(outer, cudatest.NewRig(outer, fake.Driver()), "default")
	t.rig.Fake = fake
	d := t.open()
	s, native := t.stream(d)
	drain := t.overfill(native)
	d.Fail(nil)
	t.check(t.wantPrompt("Close", cudaElsewhere(s.Close), drain))
}

func TestCUDACaptureMayFollowASyncThatHasReturned(outer *testing.T) {
	t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.HIP), "counter")
	d := t.open()
	s, native := t.stream(d)
	write := t.rig.Fake.Hang(cuda.StreamWriteValue)
	defer write()
	synced := cudaElsewhere(func() error { return s.Sync(t.ctx) })
	t.eventually("the marker is being sent", func() bool { return t.rig.Fake.Calls(cuda.StreamWriteValue) > 0 })
	look := t.rig.Fake.Hang(cuda.StreamIsCapturing) // the sender's next call
	defer look()
	write()
	time.AfterFunc(time.Second, look) // Sync may wait for the sender
	t.check(<-synced)
	t.rig.Graph(t, native, cuda.CaptureRelaxed, func() {
		look()
		_ = s.Flush() // outwaits the sender
	})
	t.check(d.Err())
}

func TestCUDASyncAfterAPauseDoesNotAllocate(outer *testing.T) {
	t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.CUDA), "default")
	s, _ := t.stream(t.open())
	if allocations := cudatest.Allocations(t, func() error {
		time.Sleep(2 * time.Millisecond)
		return s.Sync(t.ctx)
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
