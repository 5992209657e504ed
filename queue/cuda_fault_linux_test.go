package queue_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
)

// cudaUndoes holds the calls that give something back. If one fails, that thing stays.
var cudaUndoes = map[cuda.Call]bool{
	cuda.EventDestroy: true, cuda.StreamDestroy: true, cuda.HostUnregister: true, cuda.PrimaryCtxRelease: true,
}

// cudaBrackets holds the calls that stand before each of those.
var cudaBrackets = map[cuda.Call]bool{cuda.ExchangeCaptureMode: true, cuda.CtxPush: true, cuda.CtxGetDevice: true, cuda.SetDevice: true}

func TestCUDAEveryDriverCallFailsOnceInTurn(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		t.Parallel()
		var workers sync.WaitGroup
		for call := range cuda.NumCalls {
			workers.Go(func() {
				for nth := 1; cudaLiveWithOneFailure(t, call, nth) && !t.Failed(); nth += 1 + nth/16 {
					continue
				}
			})
		}
		workers.Wait()
	})
}

// cudaLiveWithOneFailure reports whether there was an nth such call to fail.
func cudaLiveWithOneFailure(t cudaTest, call cuda.Call, nth int) bool {
	fake := cudatest.New(t.rig.API())
	context, err := fake.Driver().PrimaryContext(0)
	t.check(err)
	borrowed, err := context.NewStream(0, 0)
	t.check(err)
	t = newCUDATest(t.T, &cudatest.Rig{Context: context}, t.variant) // the caller's deadline has run while it was paused
	before := fake.Live()

	fired := fake.FailNth(call, nth, cuda.ErrUnknown)
	steps, device := cudaLifetime(t, 0, borrowed)
	var closing bool // the failure came during a Close
	for i, step := range steps {
		early := fired()
		err = step()
		closing = closing || i >= len(steps)-2 && fired() && !early
		if err != nil {
			break
		}
	}
	lost := false
	if d := *device; d != nil {
		lost = errors.Is(d.Err(), pool.ErrDeviceLost)
		err = errors.Join(err, d.Close())
	}
	symbol := call.Symbol(t.rig.API())
	switch after := fake.Live(); {
	case err != nil && (!errors.Is(err, cuda.ErrUnknown) || !strings.Contains(err.Error(), symbol)):
		t.Errorf("%s number %d failed, and the caller got: %v", symbol, nth, err)
	case fake.Violations() != nil:
		t.Errorf("%s number %d failed, and then: %v", symbol, nth, fake.Violations())
	case lost, cudaUndoes[call], closing && cudaBrackets[call]:
	case !maps.Equal(before, after):
		t.Errorf("%s number %d failed, and %v became %v", symbol, nth, before, after)
	}
	return fired()
}

func TestCUDAPoolsOutliveAFailedOrHangingCreation(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		d := t.open()
		s, native := t.stream(d)
		other, _ := t.stream(d)
		cycle := func(e pool.Event) error {
			return errors.Join(e.Record(s), e.Block(other), e.Wait(t.ctx), e.Release())
		}
		stop := t.rig.Fake.FailAll(cuda.EventCreate, cuda.ErrOutOfMemory)
		e, err := d.NewEvent(pool.Timing)
		t.want("a record with no native event to be had", errors.Join(err, e.Record(s)), cuda.ErrOutOfMemory)
		stop()
		t.check(cycle(e))

		open := t.rig.Shut(t, native, 0)
		var warm []pool.Event
		for range 250 {
			warm = append(warm, t.event(d, pool.Timing))
			t.check(warm[len(warm)-1].Record(s))
		}
		open()
		for _, e := range warm {
			t.check(cycle(e))
		}
		defer t.rig.Fake.Hang(cuda.EventCreate)()
		var results []<-chan error
		for range 64 {
			results = append(results, cudaElsewhere(func() error {
				e, err := d.NewEvent(pool.Timing)
				return errors.Join(err, cycle(e))
			}))
		}
		for _, result := range results {
			select {
			case err := <-result:
				t.check(err)
			case <-t.ctx.Done():
				t.Fatal("a goroutine waits for creation although the pool is warm")
			}
		}
	})
}

func TestCUDANoDriverCallAfterClose(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		d := t.open()
		s, _ := t.stream(d)
		e := t.event(d, pool.Timing)
		t.check(e.Record(s))
		m := s.LazyMark()
		t.check(d.Close())
		calls := t.rig.Fake.Calls()
		t.wantDone(m, true)
		t.want("Mark", cudaErr(s.Mark()), pool.ErrClosed)
		_, _ = cudaStamp(e), cudaErr(e.Elapsed(e))
		runtime.GC()
		time.Sleep(30 * time.Millisecond)
		if more := t.rig.Fake.Calls() - calls; more != 0 {
			t.Errorf("%d driver calls after Close", more)
		}
	})
}

func TestCUDAGivenUpDeviceClosesBesideRunningWork(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		fake := cudatest.New(t.rig.API()) // with no check for leaks: what the work may write is kept
		t.rig = cudatest.NewRig(t, fake.Driver())
		d, heir := t.open(), t.open()
		s, native := t.stream(d)
		open := t.rig.Shut(t, native, 0)
		m := t.mark(s)
		written := t.rig.Event(t, cuda.EventDisableTiming)
		t.check(t.rig.Record(written, native))
		sleeper := cudaElsewhere(func() error { return m.Wait(t.ctx) })
		time.Sleep(5 * time.Millisecond)
		d.Fail(errors.New("watchdog"))
		t.want("Wait", <-sleeper, pool.ErrDeviceLost)
		t.check(d.Close())

		// The work's counter must not go to another stream, nor be unmapped.
		next, nativeNext := t.stream(heir)
		openNext := t.rig.Shut(t, nativeNext, 1)
		pending := t.mark(next)
		open()
		t.check(t.rig.SynchronizeEvent(written))
		t.wantDone(pending, false)
		openNext()
		t.check(heir.Close())
		if regions := fake.Live()[cudatest.Regions]; regions != 2 {
			t.Errorf("%d regions are mapped, want the rig's and the counter's", regions)
		}
	})
}

func TestCUDAFaultLeavesNothingBehind(t *testing.T) {
	cudaEach(t, cudaFakes(), func(t cudaTest) {
		fake := cudatest.New(t.rig.API())
		t.rig = &cudatest.Rig{Context: &cuda.Context{Driver: fake.Driver()}}
		d := t.open()
		s, _ := t.stream(d)
		t.check(cudaErr(s.Hold()))
		m := t.mark(s)
		sleeper := cudaElsewhere(func() error { return m.Wait(t.ctx) })
		t.eventually("the waiter sleeps", func() bool { return fake.Calls(cuda.EventSynchronize) > 0 })
		fake.Fault(cuda.ErrECC)
		t.want("Wait", <-sleeper, cuda.ErrECC)
		t.check(d.Close(), fake.Check())
		t.want("Open", cudaErr(t.tryOpen(0, 0)), cuda.ErrECC)
		t.check(fake.Check())
	})
}

// A trap leaves the process no use of the GPU, so each runs in a process of its own.
func TestCUDAKernelTrapsUnderWaiters(t *testing.T) {
	const child = "TIDEMARK_TEST_TRAP"
	for _, driver := range cudaDrivers(t) {
		for _, variant := range cudaVariantNames {
			for _, waiters := range []string{"pollers", "sleepers and pollers"} {
				t.Run(driver.name+"/"+variant+"/"+waiters, func(t *testing.T) {
					if driver.name != "cuda" || os.Getenv(child) != "" {
						cudaTrap(newCUDATest(t, driver.rig(t), variant), waiters != "pollers")
						return
					}
					command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=30s",
						"-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
					command.Env = append(os.Environ(), child+"=1")
					output, err := command.CombinedOutput()
					if t.Logf("%s", output); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
						t.Errorf("the child failed: %v", err)
					}
				})
			}
		}
	}
}

func cudaTrap(t cudaTest, sleepers bool) {
	t.needKernels()
	d := t.open()
	s, native := t.stream(d)
	behind, _ := t.stream(d)
	finished := t.mark(s)
	t.check(finished.Wait(t.ctx))
	open := t.rig.Shut(t, native, 0)
	t.check(t.rig.Kernels.Trap(native, 10*time.Millisecond))
	doomed := t.mark(s)
	t.check(behind.Await(doomed), behind.Call(func() { t.Error("a Call ran behind the trap") }))

	var results []<-chan error
	for _, m := range []pool.Mark{doomed, t.mark(behind), s.LazyMark()} {
		results = append(results, cudaElsewhere(func() error { return t.poll(m) }))
		if sleepers {
			results = append(results, cudaElsewhere(func() error { return m.Wait(t.ctx) }))
		}
	}
	open()
	start := time.Now()
	for _, result := range results {
		err := <-result
		t.want("a waiter", err, pool.ErrDeviceLost)
		t.want("a waiter", err, cuda.ErrLaunchFailed)
	}
	t.Logf("every waiter knew %v after the gate opened", time.Since(start))
	t.wantDone(finished, true)
	t.want("a later mark", cudaErr(s.Mark()), pool.ErrDeviceLost)
	t.check(d.Close())
}

func TestCUDAWorkThatPanicsLeavesNoLockHeld(outer *testing.T) {
	t := newCUDATest(outer, cudatest.FakeRig(outer, cuda.CUDA), "native")
	var users sync.Mutex
	s, err := t.open().NewStream(pool.WithLock(&users))
	t.check(err)
	func() {
		defer func() {
			if reason := recover(); reason != "in work" {
				t.Errorf("Carry ended with %v, want its work's panic", reason)
			}
		}()
		_, _ = s.Carry(func(pool.Loan) error { panic("in work") }, 0)
	}()
	if !users.TryLock() {
		users.Unlock()
		t.Fatal("the user's lock is still held")
	}
	users.Unlock()
	t.check(t.mark(s).Wait(t.ctx), s.Close())
}
