package pool

import (
	"errors"
	"sync"
	"testing"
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

// An overtakenLock lets another goroutine's step win it once.
type overtakenLock struct {
	sync.Mutex
	step func()
}

func (l *overtakenLock) Lock() {
	if step := l.step; step != nil {
		l.step = nil
		step()
	}
	l.Mutex.Lock()
}

func TestAWaitThatAMarkerOvertookIsStillAnObstacle(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, lock := sc.open(Config{}), new(overtakenLock)
		s := must(d.NewStream(WithLock(lock)))
		gated, _ := sc.stream(d)
		must(gated.Hold())
		var earlier Mark
		lock.step = func() { earlier = must(s.Mark()) }
		if err := s.Await(must(gated.Mark())); err != nil {
			t.Fatal(err)
		}
		sc.queues[s].finish(earlier.Seq())
		requireOutcome(t, earlier, true, nil)
		if !(gateSearch{}).behind(must(s.Mark())) {
			t.Error("a close would not find the gate")
		}
	})
}
