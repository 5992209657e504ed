package pool

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// stall keeps the next Submit in the driver until leave is called, and then fails it with err.
func stall(sc *script, err error) (entered <-chan struct{}, leave func()) {
	in, out := make(chan struct{}), make(chan struct{})
	sc.during("Submit", func() error { close(in); <-out; return err })
	return in, func() { close(out) }
}

func TestALazyMarkGivesNoFaultBeforeItsSeal(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		d, _ := sc.openWith(func(*QueueTraits) {})
		sc.stream(d) // is sealed and woken first
		s, q := sc.stream(d)
		lazy := s.LazyMark()
		_, leave := stall(sc, nil)
		go func() { _, _ = s.Mark() }()
		synctest.Wait()
		sc.during("Wake", func() error {
			requireOutcome(t, lazy, false, nil)
			leave()
			synctest.Wait()
			q.finish(lazy.Seq())
			requireOutcome(t, lazy, true, nil)
			return nil
		})
		d.Fail(nil)
	})
}

func TestAQueryOutlastsNoSubmitThatWaitsForRoom(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.mayWait = true
		s, q := sc.stream(sc.open(Config{}))
		lazy, began := s.LazyMark(), time.Now()
		_, leave := stall(sc, errors.New("too late to tell"))
		for range 100 {
			requireOutcome(t, lazy, false, nil)
		}
		if waited := time.Since(began); waited != courierPatience {
			t.Errorf("the queries took %v", waited)
		}
		leave()
		synctest.Wait()
		sc.during("Submit", func() error { return errRefused })
		requireOutcome(t, lazy, false, errRefused)
		requireOutcome(t, lazy, false, nil)
		q.finish(lazy.Seq())
		requireOutcome(t, lazy, true, nil)
	})
}

func exclusive(traits *QueueTraits) { traits.ExclusiveAppends, traits.Carries = true, true }

func TestNativeWaitsForAnAppendOfOurs(t *testing.T) {
	for name, send := range map[string]func(Mark){
		"a wait's":         func(lazy Mark) { _ = lazy.Wait(t.Context()) },
		"another Native's": func(lazy Mark) { lazy.Stream().Native() },
	} {
		sc := newScript(t) // a wait for a mutex stops synctest's clock
		d, _ := sc.openWith(exclusive)
		s, q := sc.stream(d)
		lazy := s.LazyMark()
		entered, leave := stall(sc, nil)
		go send(lazy)
		<-entered
		time.AfterFunc(20*time.Millisecond, leave)
		if s.Native(); q.marker(lazy).Seq == 0 {
			t.Errorf("the queue was handed out during %s append", name)
		}
	}
}

func TestWorkMayBeTheFirstToAskForNative(t *testing.T) {
	scripted(t, func(_ *testing.T, sc *script) {
		d, _ := sc.openWith(exclusive)
		s, _ := sc.stream(d)
		sc.during("Submit", func() error { // where a queue runs the work
			if s.mustHandOut.Load() {
				return errors.New("a call of Native would wait for the lock that its caller holds")
			}
			return nil
		})
		must(s.Carry(func(Loan) error { return nil }, 0))
	})
}

func TestNoQueryAppendsAfterAFailedHandOut(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, _ := sc.openWith(exclusive)
		s, _ := sc.stream(d)
		lazy := s.LazyMark()
		sc.during("Submit", func() error { return errRefused })
		s.Native()
		sc.during("Submit", func() error { t.Error("a query appends to a queue that was handed out"); return nil })
		for range 3 {
			requireOutcome(t, lazy, false, errRefused)
		}
		sc.during("Submit", nil)
	})
}

func TestAFailedHandOutLetsNoWaitingStreamThrough(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d, _ := sc.openWith(exclusive)
		s, _ := sc.stream(d)
		waiting, q := sc.stream(d)
		must(s.Hold())
		if err := waiting.Await(must(s.Mark())); err != nil {
			t.Fatal(err)
		}
		later := must(waiting.Mark())
		s.LazyMark()
		sc.during("Submit", func() error { return errRefused })
		s.Native()
		q.finish(later.Seq()) // the gate was forced
		requireOutcome(t, later, false, errRefused)
	})
}

func TestALazyMarkThatRacesTheHandOutLeavesNoMarkerOwed(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true // whose position is read in the middle of LazyMark
		s, q := sc.stream(sc.open(Config{}))
		s.mustHandOut.Store(true)
		q.work()
		sc.during("Position", func() error { s.Native(); return nil })
		if lazy := s.LazyMark(); !s.exactOnly.Load() || s.unsent(lazy.Seq()) {
			t.Error("a query would append to the queue")
		}
	})
}
