package queue_test

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/hw/standin/amd/control"
	"github.com/tidemark/tidemark/pool"
)

func hsaPacketsOf(s *pool.Stream) uint64 { return ffi.Pointer[hsa.Queue](s.Native()).WriteIndex() }

func TestHSARecordAndQueryCallROCrOnlyWhereTheyMust(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		s := t.stream(t.open())
		round := func() {
			for _, scope := range []pool.Flags{pool.ReleaseToDevice, pool.ReleaseToSystem} {
				m, err := s.Carry(t.carrying(t.Dispatch(new(control.Work))), scope)
				for done := false; !done; done, err = m.Query() {
					t.check(err, t.ctx.Err())
				}
			}
		}
		round()
		before := t.Calls()
		for range 20 {
			round()
		}
		doorbell := os.Getenv("TIDEMARK_AMD_DOORBELL")
		throughAPI := t.variant == "api" || doorbell == "legacy" || doorbell == "intercept"
		if calls := t.Calls() - before; (calls > 0) != throughAPI {
			t.Errorf("%d calls into ROCr", calls)
		}
	})
}

func TestHSAMarkSharesTheLastMarker(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		s, kernel := t.stream(t.open()), t.heldKernel()
		t.Submit(s.Native(), t.Dispatch(&kernel.work))
		first := t.mark(s)
		if second := t.mark(s); second != first || hsaPacketsOf(s) != 2 {
			t.Errorf("a kernel and two marks took %d packets", hsaPacketsOf(s))
		}
		t.wantPending("a mark behind a running kernel", first)
		kernel.letGo()
		t.check(first.Wait(t.ctx))

		kernel = t.heldKernel()
		t.Submit(s.Native(), t.Dispatch(&kernel.work))
		t.wantPending("a mark behind new work", t.mark(s))
	})
}

func TestHSAStreamWaitStaysOnTheDevice(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		d := t.open()
		a, b, kernel := t.stream(d), t.stream(d), t.heldKernel()
		t.Submit(a.Native(), t.Dispatch(&kernel.work))
		awaited := t.mark(a)
		t.Hang()
		t.check(b.Await(awaited))
		wait := ffi.Pointer[hsa.Queue](b.Native()).Packets()[hsaPacketsOf(b)-1]
		t.Resume()

		hasBarrierValue := t.GPU.Name == "gfx90a" || t.GPU.Name == "gfx942"
		kind, packets := aql.BarrierAnd, uint64(1)
		switch {
		case t.variant != "signal" && hasBarrierValue:
			kind = aql.BarrierValue
		case t.variant == "counter":
			packets = 2 // a marker, and the gate that the host opens
		}
		intercepted := os.Getenv("TIDEMARK_AMD_DOORBELL") == "intercept" // ROCr has moved the packet on
		if hsaPacketsOf(b) != packets || !intercepted && wait.Header.Kind() != kind {
			t.Errorf("the wait took %d packets, the last with header %#x", hsaPacketsOf(b), wait.Header)
		}
		after := t.mark(b)
		t.wantPending("the waiting stream", after)
		kernel.letGo()
		if t.check(after.Wait(t.ctx)); !kernel.ran() {
			t.Error("the waiting stream overtook the kernel")
		}
	})
}

func TestHSAGateAcquiresTheHostsWrites(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		s := t.stream(t.open())
		t.Hang()
		gate, err := s.Hold()
		header := ffi.Pointer[hsa.Queue](s.Native()).Packets()[0].Header
		t.Resume()
		t.check(err)
		gate.Open()
		if header.Acquire() != aql.ScopeSystem && os.Getenv("TIDEMARK_AMD_DOORBELL") != "intercept" {
			t.Errorf("the gate's header is %#x", header)
		}
	})
}

func TestHSAStampsFollowTheDevicesClock(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		const length = 20 * time.Millisecond
		d := t.open()
		s, work := t.stream(d), &control.Work{Duration: length}
		start, startErr := d.NewEvent(pool.Timing)
		end, endErr := d.NewEvent(pool.Timing)
		began := time.Now()
		t.check(startErr, endErr, start.Record(s))
		t.Submit(s.Native(), t.Dispatch(work))
		t.check(end.Record(s), end.Wait(t.ctx))
		elapsed, err := start.Elapsed(end)
		if took := time.Since(began); err != nil || elapsed < length || elapsed > took {
			t.Errorf("a kernel of %v, which the host saw take %v: Elapsed gives %v, %v", length, took, elapsed, err)
		}
		_, ended, err := end.Times()
		if err != nil || ended.Before(began.Add(length-time.Millisecond)) || ended.After(time.Now()) {
			t.Errorf("Times puts its end %v after the start: %v", ended.Sub(began), err)
		}
	})
}

func TestHSABorrowedQueueStaysTheCallers(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		native := t.nativeQueue()
		d := t.open()
		for range 2 {
			s, err := d.BorrowStream(native.Handle())
			t.check(err)
			kernel := t.heldKernel()
			t.Submit(native.Handle(), t.Dispatch(&kernel.work))
			t.wantPending("a mark behind the caller's kernel", t.mark(s))
			time.AfterFunc(time.Millisecond, kernel.letGo)
			if t.check(s.Close()); !kernel.ran() {
				t.Error("Close did not wait")
			}
		}
	})
}

func TestHSARefusesWrongHandles(t *testing.T) {
	test := newHSATest(t, "")
	native := test.nativeQueue()
	d := test.open()
	zeros := new([256]byte) // aligned by its size
	for name, handle := range map[string]uintptr{
		"null": 0, "unmapped": 1 << 12, "misaligned": native.Handle() + 8,
		"zeros": uintptr(unsafe.Pointer(zeros)), "a doorbell": native.Doorbell.Handle(),
	} {
		if _, err := d.BorrowStream(handle); err == nil {
			t.Errorf("BorrowStream took %s", name)
		}
		if _, err := d.BorrowEvent(handle); err == nil && name != "a doorbell" {
			t.Errorf("BorrowEvent took %s", name)
		}
	}
	native.Type = hsa.SingleProducer
	_, err := d.BorrowStream(native.Handle())
	test.want("a single-producer queue", err, errors.ErrUnsupported)
	_, err = d.NewStream(pool.WithDepth(test.GPU.MaxQueueSize + 1))
	test.want("too deep a ring", err, pool.ErrExhausted)
	test.check(d.Err())
}

func TestHSABorrowedSignal(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		signal, err := t.Runtime.NewSignal(1, true)
		t.check(err)
		t.Cleanup(func() { t.check(t.Runtime.DestroySignal(signal)) })
		d := t.open()
		s := t.stream(d)
		event, err := d.BorrowEvent(signal.Handle())
		t.check(err, event.Block(s))
		after := t.mark(s)
		t.wantPending("a stream that waits for the signal", after)
		t.Runtime.Store(signal, 0)
		t.check(event.Wait(t.ctx), after.Wait(t.ctx), event.Release())
	})
}

// A turnLock goes to its waiters in turn, so whoever lets go of it is overtaken.
type turnLock chan struct{}

func (l turnLock) Lock()   { l <- struct{}{} }
func (l turnLock) Unlock() { <-l }

func (l turnLock) TryLock() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

func TestHSACallGetsPastBusyProducers(t *testing.T) {
	for name, lock := range map[string]pool.Locker{"at a full ring": nil, "at a lock": make(turnLock, 1)} {
		t.Run(name, func(outer *testing.T) {
			t := newHSATest(outer, "default")
			s := t.stream(t.open(), pool.WithDepth(8), pool.WithLock(lock))
			kernel := t.heldKernel()
			kernel.work.Duration = time.Millisecond
			kernel.letGo()
			ctx, stop := context.WithCancel(t.ctx)
			var producers sync.WaitGroup
			for range 4 {
				producers.Go(func() {
					for ctx.Err() == nil {
						if _, err := s.Carry(t.carrying(t.Dispatch(&kernel.work)), 0); err != nil {
							t.Error(err)
							return
						}
					}
				})
			}
			time.Sleep(20 * time.Millisecond)
			for range 5 {
				t.check(s.Call(func() {}))
			}
			starved := ctx.Err() // the producers have stopped of themselves
			stop()
			producers.Wait()
			t.check(starved, s.Sync(t.ctx))
		})
	}
}

func TestHSACallAtAFullRingLeavesTheUsersLockFree(outer *testing.T) {
	t := newHSATest(outer, "default")
	lock := make(turnLock, 1)
	s := t.stream(t.open(), pool.WithDepth(8), pool.WithLock(lock))
	gate, err := s.Hold()
	t.check(err)
	defer gate.Open()
	called := cudaElsewhere(func() (err error) {
		for range 8 {
			err = errors.Join(err, s.Call(func() {}))
		}
		return err
	})
	time.Sleep(50 * time.Millisecond)
	select {
	case lock <- struct{}{}:
		lock.Unlock()
	case <-t.ctx.Done():
		t.Error("the lock is held while the call sleeps")
	}
	gate.Open()
	t.check(<-called, s.Sync(t.ctx))
}
