package pool

// These tests stop a fault, a close or a failed call halfway, and look at what shows meanwhile.

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A trimmedScript is a script whose queues have other traits, can be woken, and
// which lends out one signal as another library's.
type trimmedScript struct {
	*script
	traits  func(*QueueTraits)
	foreign *scriptSignal
}

func (s *script) openWith(traits func(*QueueTraits)) (*Device, *scriptSignal) {
	adapter := trimmedScript{s, traits, &scriptSignal{script: s}}
	return s.openAs(adapter, Config{}), adapter.foreign
}

func (s trimmedScript) NewQueue(config QueueConfig) (Queue, error) {
	q := must(s.script.NewQueue(config)).(*scriptQueue)
	traits := q.Traits()
	s.traits(&traits)
	return trimmedQueue{q, traits}, nil
}

func (s trimmedScript) BorrowSignal(uintptr) (NativeSignal, *SignalKind, error) {
	return s.foreign, s.kind, nil
}

type trimmedQueue struct {
	*scriptQueue
	traits QueueTraits
}

func (q trimmedQueue) Traits() QueueTraits { return q.traits }
func (q trimmedQueue) Wake()               { _ = q.script.call("Wake") }

func (q trimmedQueue) Sleep(Dependency) error {
	time.Sleep(time.Millisecond)
	return nil
}

func runsCalls(traits *QueueTraits) { traits.RunsCalls = true }

func requireNotDone(t *testing.T, m Mark, why string) {
	t.Helper()
	if done, _ := m.Query(); done {
		t.Errorf("%v is done, although %s", m, why)
	}
}

// The first stream's Wake stands for the moment at which a fault has not yet reached the second.
func TestAMarkAfterADroppedCallIsNotDone(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		d, _ := sc.openWith(runsCalls)
		sc.stream(d)
		s, q := sc.stream(d)
		ran := false
		if err := s.Call(func() { ran = true }); err != nil {
			t.Fatal(err)
		}
		after := must(s.Mark())
		sc.during("Wake", func() error {
			Host{s}.Run(q.ops[0].Call)
			if q.finish(after.Seq()); !ran {
				requireNotDone(t, after, "the call before it never ran")
			}
			return nil
		})
		d.Fail(nil)
	})
}

func TestAMarkThatAwaitsADroppedCallIsNotDone(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, _ := sc.openWith(runsCalls)
		producer, produced := sc.stream(d)
		consumer, consumed := sc.stream(d)
		ran := false
		if err := producer.Call(func() { ran = true }); err != nil {
			t.Fatal(err)
		}
		m := must(producer.Mark())
		if err := consumer.Await(m); err != nil {
			t.Fatal(err)
		}
		after := must(consumer.Mark())
		sc.during("Wake", func() error {
			Host{producer}.Run(produced.ops[0].Call)
			produced.finish(m.Seq())
			if consumed.finish(after.Seq()); !ran {
				requireNotDone(t, after, "the call that it awaits never ran")
			}
			return nil
		})
		d.abort(ErrClosed) // as a Close at a shut gate does
	})
}

func TestAForcedGateDoesNotFinishABorrowedEvent(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, native := sc.openWith(runsCalls)
		e := must(d.BorrowEvent(1))
		sc.during("before Done", func() error {
			d.Fail(nil)
			native.value.Store(1) // it stood behind a gate
			return nil
		})
		if done, err := e.Query(); done || !errors.Is(err, ErrDeviceLost) {
			t.Errorf("Query() = %v, %v", done, err)
		}
	})
}

func TestAWaiterOutlastsTheCallersLock(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		d, _ := sc.openWith(func(traits *QueueTraits) { traits.Interrupts = true })
		var lock sync.Mutex
		s := must(d.NewStream(WithLock(&lock)))
		lazy := s.LazyMark()
		lock.Lock() // by another goroutine, for a submission of its own
		lazy.Done()
		lock.Unlock()
		time.Sleep(time.Second)
		if sc.queues[s].marker(lazy).Seq == 0 {
			t.Error("nobody sends the marker that a sleeper waits for")
		}
	})
}

func TestAFaultReachesAMarkerThatWasSentAgain(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		s, _ := sc.stream(sc.open(Config{}))
		lazy := s.LazyMark()
		sc.during("Submit", func() error { return errRefused })
		if s.Flush() == nil {
			t.Fatal("the first Flush succeeded")
		}
		time.Sleep(time.Second) // the keeper parks
		if err := s.Flush(); err != nil {
			t.Fatal(err)
		}
		sc.during("Check", func() error { return ErrDeviceLost })
		time.Sleep(100 * time.Millisecond)
		requireOutcome(t, lazy, false, ErrDeviceLost)
	})
}

// Such a queue gets no last marker, so the gate must be one, although it is a snapshot.
func TestCloseDoesNotForceARelayThatCanStillOpen(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.kind.Snapshot = true
		d, _ := sc.openWith(func(traits *QueueTraits) { traits.CallerOnly = true })
		s, q := sc.stream(d)
		other := newScript(t)
		producer, produced := other.stream(other.open(Config{}))
		m, finished := must(producer.Mark()), false
		if err := s.Await(m); err != nil {
			t.Fatal(err)
		}
		q.finish(1)
		sc.during("Open", func() error {
			if !finished {
				t.Error("the caller's later work may run before the mark that it awaits")
			}
			q.finish(2) // the gate
			return nil
		})
		closed := make(chan error)
		go func() { closed <- d.Close() }()
		for range 10 {
			time.Sleep(time.Millisecond)
			synctest.Wait()
		}
		finished = true
		produced.finish(m.Seq())
		if err := <-closed; err != nil {
			t.Error(err)
		}
	})
}

func TestAFaultReachesWaitsForNoSentMarker(t *testing.T) {
	var held sync.Mutex
	held.Lock()
	for name, waitedFor := range map[string]func(*Device) Mark{
		"a borrowed event":                func(d *Device) Mark { return must(must(d.BorrowEvent(1)).Mark()) },
		"a lazy mark that cannot be sent": func(d *Device) Mark { return must(d.NewStream(WithLock(&held))).LazyMark() },
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, sc *script) {
				d, _ := sc.openWith(func(*QueueTraits) {})
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				sc.during("Check", func() error { return ErrDeviceLost })
				if err := waitedFor(d).Wait(ctx); !errors.Is(err, ErrDeviceLost) {
					t.Errorf("Wait() = %v", err)
				}
			})
		})
	}
}

func TestCloseWaitsForTheCallOfASynchronousQueue(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, _ := sc.openWith(func(traits *QueueTraits) { traits.Synchronous = true })
		s, q := sc.stream(d)
		sc.during("after Submit", func() error { q.finish(1); return nil })
		returned := false
		go func() { _ = s.Call(func() { time.Sleep(time.Second); returned = true }) }()
		synctest.Wait()
		sc.during("after Submit", func() error { q.finish(2); return nil })
		if err := s.Close(); err != nil || !returned {
			t.Errorf("Close() = %v, and the call has returned: %v", err, returned)
		}
		time.Sleep(time.Second)
	})
}
