package pool

import (
	"errors"
	"sync"
	"testing"
	"time"
)

func TestAwaitWithoutGatesPassesErrorsOn(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		d.traits.Gate = nil
		s, q := sc.stream(d)
		other, _ := sc.stream(d)
		lazy := other.LazyMark()
		sc.during("Submit", func() error { return errRefused })
		if err := s.Await(lazy); !errors.Is(err, errRefused) {
			t.Errorf("Await of a marker that cannot be sent: %v", err)
		}
		sc.during("after Submit", func() error { q.finish(1); return nil })
		if err := s.Await(other.failedMark(errRefused)); !errors.Is(err, errRefused) {
			t.Errorf("Await of a failed mark: %v", err)
		}
		later, _ := s.Mark()
		requireOutcome(t, later, false, errRefused)
	})
}

func TestAPassingErrorFailsNoSynchronousStream(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, _ := sc.openWith(func(traits *QueueTraits) { traits.Synchronous = true })
		s, q := sc.stream(d)
		oc := newScript(t)
		other, produced := oc.stream(oc.open(Config{}))
		lazy := other.LazyMark()
		refusing := true
		var refuse func() error
		refuse = func() error {
			if !refusing {
				return nil
			}
			oc.during("Submit", refuse)
			return errRefused
		}
		oc.during("Submit", refuse)
		sc.during("after Submit", func() error { q.finish(1); return nil })
		_ = s.Await(lazy)
		refusing = false
		_ = other.Flush()
		produced.finish(lazy.Seq())
		requireOutcome(t, lazy, true, nil)
		if _, err := s.Mark(); err != nil {
			t.Errorf("the awaited mark is done, and the stream has failed for good: %v", err)
		}
	})
}

func TestAFailedStreamTellsOfALaterFaultToo(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		_ = s.Await(failedTimeline(nil, errRefused).mark(1, 0))
		q.finish(1)
		awaitKeeper()
		d.Fail(nil)
		if _, err := s.Mark(); !errors.Is(err, ErrDeviceLost) || !errors.Is(err, errRefused) {
			t.Errorf("Mark() = %v", err)
		}
	})
}

func TestAwaitOnASharedQueueSendsTheLazyMarkerFirst(t *testing.T) {
	sc := newScript(t) // a wait for a mutex stops synctest's clock
	d, _ := sc.openWith(func(traits *QueueTraits) { traits.Native = 8 })
	var launching sync.Mutex
	a, b := must(d.BorrowStream(8, WithLock(&launching))), must(d.BorrowStream(8))
	lazy := a.LazyMark()
	launching.Lock()
	time.AfterFunc(20*time.Millisecond, launching.Unlock)
	if err := b.Await(lazy); err != nil || a.unsent(lazy.Seq()) || len(b.shutGates()) > 0 {
		t.Errorf("Await() = %v, and the queue stands at %v", err, b.shutGates())
	}
}

func TestARefusedWaitIsNoObstacleOnceTheStreamHasPassedIt(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		gated, _ := sc.stream(d)
		must(gated.Hold())
		never := must(gated.Mark())
		sc.during("Submit", func() error { return errRefused })
		if err := s.Await(never); !errors.Is(err, errRefused) {
			t.Fatal(err)
		}
		passed := must(s.Mark())
		q.finish(passed.Seq())
		requireOutcome(t, passed, true, nil)
		if m := must(s.Mark()); (gateSearch{}).behind(m) {
			t.Errorf("%v is said to wait for %v", m, s.obstacles(m.Seq()))
		}
	})
}
