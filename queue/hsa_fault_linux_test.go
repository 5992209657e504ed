package queue_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// lose sends a packet that faults under a sleeper and a poller, and returns what they were told.
func (t hsaTest) lose(packet aql.Packet) error {
	d := t.open()
	s, bystander, kernel := t.stream(d), t.stream(d), t.heldKernel()
	finished := t.mark(s)
	t.check(finished.Wait(t.ctx))
	t.Submit(bystander.Native(), t.Dispatch(&kernel.work))
	gate, err := s.Hold()
	t.check(err)
	t.Submit(s.Native(), packet)
	slept, polled := t.mark(s, pool.Blocking), t.mark(bystander)

	var errs [2]error
	var observers sync.WaitGroup
	observers.Go(func() { errs[0] = slept.Wait(t.ctx) })
	observers.Go(func() {
		for done := false; !done && errs[1] == nil && t.ctx.Err() == nil; time.Sleep(time.Millisecond) {
			done, errs[1] = polled.Query()
		}
	})
	time.Sleep(5 * time.Millisecond)
	gate.Open()
	observers.Wait()
	t.want("the sleeper", errs[0], pool.ErrDeviceLost)
	t.want("the poller", errs[1], pool.ErrDeviceLost)
	t.check(d.Close(), finished.Wait(t.ctx))
	return errs[0]
}

func TestHSAQueueErrorLosesTheDevice(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		if t.inOwnProcess() {
			t.want("the cause", t.lose(t.Trap()), hsa.ErrException)
			t.check(t.stream(t.open()).Sync(t.ctx))
		}
	})
}

func TestHSAMemoryFaultLosesTheGPU(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		if !t.inOwnProcess() {
			return
		}
		var fault hsa.Fault
		if err := t.lose(t.Fault()); !errors.As(err, &fault) || fault.Address != t.Fault().Args[3] {
			t.Errorf("the cause is %v", err)
		}
		_, err := t.tryOpen(pool.Config{})
		t.want("opening the GPU again", err, pool.ErrDeviceLost)
	})
}

func TestHSAMemoryFaultReachesDevicesWithNoMarkerPending(tt *testing.T) {
	t := newHSATest(tt, "default")
	if !t.inOwnProcess() {
		return
	}
	faulting, idle, emptied, unused := t.open(), t.open(), t.open(), t.open()
	s := t.stream(idle)
	t.check(t.stream(emptied).Close())
	t.Submit(t.stream(faulting).Native(), t.Fault())
	for _, d := range []*pool.Device{faulting, idle, emptied} {
		for ; d.Err() == nil; time.Sleep(time.Millisecond) {
			t.check(t.ctx.Err())
		}
		if !errors.As(d.Err(), new(hsa.Fault)) {
			t.Errorf("the cause is %v", d.Err())
		}
	}
	_, err := s.Mark()
	t.want("a later mark", err, pool.ErrDeviceLost)
	_, err = unused.NewStream()
	t.want("a first stream", err, pool.ErrDeviceLost)
	t.want("its device", unused.Err(), pool.ErrDeviceLost)
}

// The ring holds only the user's packets, so no marker is pending.
func TestHSAMemoryFaultEndsAWaitForRoom(t *testing.T) {
	newHSATest(t, "")
	for name, c := range map[string]struct {
		call func(*pool.Stream) error
		want error
	}{
		"Mark":  {func(s *pool.Stream) error { _, err := s.Mark(); return err }, pool.ErrDeviceLost},
		"Sync":  {func(s *pool.Stream) error { return s.Sync(context.Background()) }, pool.ErrDeviceLost},
		"Close": {func(s *pool.Stream) error { return s.Device().Close() }, nil},
	} {
		t.Run(name, func(tt *testing.T) {
			t := newHSATest(tt, "default")
			if !t.inOwnProcess() {
				return
			}
			d := t.open()
			defer d.Fail(nil) // so that a failed test can close it
			s, rest := t.stream(d, pool.WithDepth(64)), t.heldKernel()
			native := ffi.Pointer[hsa.Queue](s.Native())
			t.Submit(native.Handle(), t.Fault())
			t.awaitFault()
			for native.WriteIndex()-native.ReadIndex() < uint64(native.Size) {
				t.Submit(native.Handle(), t.Dispatch(&rest.work))
			}
			result := make(chan error, 1)
			go func() { result <- c.call(s) }()
			select {
			case err := <-result:
				t.want(name, err, c.want)
			case <-t.ctx.Done():
				t.Error("it sleeps on")
			}
		})
	}
}

// awaitFault returns once ROCr has reported a fault. It asks no device that the test has open.
func (t hsaTest) awaitFault() {
	for d, err := t.tryOpen(pool.Config{}); err == nil; d, err = t.tryOpen(pool.Config{}) {
		t.check(d.Close(), t.ctx.Err())
		time.Sleep(time.Millisecond)
	}
}

func TestHSAMemoryFaultWithNoOpenDeviceIsLeftToROCr(t *testing.T) {
	test := newHSATest(t, "")
	if !test.isChild() {
		if output, err := test.child(); err == nil || !strings.Contains(output, "Memory access fault by GPU") {
			t.Errorf("got %v:\n%s", err, output)
		}
		return
	}
	test.check(test.open().Close())
	test.Submit(test.nativeQueue().Handle(), test.Fault())
	<-test.ctx.Done()
}

func TestHSASilentHang(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		if !t.inOwnProcess() {
			return
		}
		native := t.nativeQueue()
		before := t.LiveObjects()
		d := t.open()
		own := t.stream(d)
		borrowed, err := d.BorrowStream(native.Handle())
		t.check(err)
		t.Hang()
		m := t.mark(own)
		t.check(borrowed.Await(m))
		brief, cancel := context.WithTimeout(t.ctx, 20*time.Millisecond)
		defer cancel()
		t.want("a wait on the hung GPU", m.Wait(brief), context.DeadlineExceeded)

		watchdog := errors.New("watchdog")
		time.AfterFunc(5*time.Millisecond, func() { d.Fail(watchdog) })
		t.want("a wait that the watchdog ends", m.Wait(t.ctx), pool.ErrDeviceLost, watchdog)
		t.check(d.Close())
		kept := t.LiveObjects() - before

		// The GPU comes back. The stand-in ends the run if it meets a destroyed signal.
		t.Resume()
		again, err := t.open().BorrowStream(native.Handle())
		t.check(err, again.Sync(t.ctx), again.Close())
		for before = t.LiveObjects(); t.LiveObjects() == before; time.Sleep(time.Millisecond) {
			t.check(t.ctx.Err(), t.open().Close()) // frees the queue that has drained
		}
		if kept > 8 {
			t.Errorf("Close kept %d signals and queues for two packets", kept)
		}
	})
}

// exercise makes every fallible call, and returns every error that it was given.
func (t hsaTest) exercise(native *hsa.Queue) (err error) {
	d, err := t.tryOpen(pool.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	own, err := d.NewStream(pool.WithPriority(1))
	if err != nil {
		return err
	}
	borrowed, err := d.BorrowStream(native.Handle())
	if err != nil {
		return err
	}
	gate, gateErr := own.Hold()
	event, eventErr := d.NewEvent(pool.Timing)
	err = errors.Join(gateErr, eventErr, event.Record(own), event.Block(borrowed))
	gate.Open()
	// Only the call that failed may suffer.
	t.check(own.Sync(t.ctx), borrowed.Sync(t.ctx), d.Err())
	_, _, timesErr := event.Times()
	return errors.Join(err, timesErr, own.Close())
}

func TestHSAEveryCallFailsOnce(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		if !t.inOwnProcess() {
			return
		}
		native := t.nativeQueue()
		before, failed := t.LiveObjects(), map[string]bool{}
		for n := 1; ; n++ {
			t.FailCall(n)
			err := t.exercise(native)
			call := t.FailedCall()
			t.FailCall(0)
			if leaked := t.LiveObjects() - before; leaked != 0 {
				t.Fatalf("call %d, %s: %d signals and queues leaked", n, call, leaked)
			}
			if call == "" {
				t.check(err)
				break
			}
			if failed[call] = true; !strings.Contains(fmt.Sprint(err), call) {
				t.Errorf("call %d, %s: the error is %v", n, call, err)
			}
		}
		if len(failed) < 10 {
			t.Errorf("only these calls failed: %v", failed)
		}
	})
}

func TestHSAWithoutAGPUNamesTheStep(t *testing.T) {
	if (hsaTest{}).isChild() {
		_, err := queue.Open("hsa:0", queue.Config{})
		if !strings.Contains(fmt.Sprint(err), "hsa_init") {
			t.Errorf("got %v", err)
		}
		return
	}
	newHSATest(t, "").inOwnProcess("TIDEMARK_AMD_TOPOLOGY=" + t.TempDir())
}
