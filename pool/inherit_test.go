package pool

import (
	"errors"
	"testing"
	"time"
)

func TestAMarkerInheritsTheSignalOfAFinishedOne(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		first, second := must(s.Mark()), must(s.Mark())
		q.finish(first.Seq())
		requireOutcome(t, first, true, nil)
		third, fourth := must(s.Mark()), must(s.Mark())
		if q.marker(third).Signal != q.marker(first).Signal || q.marker(fourth).Signal == q.marker(second).Signal {
			t.Error("the signal of the finished marker, and only that, should have passed on")
		}
		if stats := d.Stats(); s.inherited.Load() != 1 || stats.PoolHits != 1 {
			t.Errorf("%d inherited: %+v", s.inherited.Load(), stats)
		}
		requireOutcome(t, third, false, nil)
		q.finish(fourth.Seq())
		time.Sleep(time.Second)
		if stats := d.Stats(); stats.Signals != 3 || stats.IdleSignals != 3 {
			t.Errorf("%d of %d signals came back", stats.IdleSignals, stats.Signals)
		}
	})
}

func TestASignalIsNotInheritedUnderItsAsker(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		m := must(s.Mark())
		asked := s.pin(m.Seq())
		q.finish(m.Seq())
		requireOutcome(t, m, true, nil)
		if q.marker(must(s.Mark())).Signal == q.marker(m).Signal {
			t.Error("the signal has a new owner while it is being asked")
		}
		s.device.signals.release(asked)
	})
}

func TestAnInheritedSignalLetsGoOfWhatItsBarrierHeld(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		producer, produced := sc.stream(d)
		consumer, consumed := sc.stream(d)
		if err := consumer.Await(must(producer.Mark())); err != nil {
			t.Fatal(err)
		}
		consumed.finish(1)
		produced.finish(1)
		requireOutcome(t, consumer.mark(1, 0), true, nil)
		must(consumer.Mark())
		time.Sleep(time.Second)
		if stats := d.Stats(); stats.IdleSignals != 1 {
			t.Errorf("the producer's signal is still held: %+v", stats)
		}
	})
}

func TestAnInheritedSignalThatCannotBeResetKeepsNoReference(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		m := must(s.Mark())
		stale := s.window.Get(m.Seq())
		q.finish(m.Seq())
		requireOutcome(t, m, true, nil)
		sc.during("Reset", func() error { return errRefused })
		if _, err := s.Mark(); !errors.Is(err, errRefused) {
			t.Errorf("Mark() = %v", err)
		}
		if s.device.signals.retain(stale) != nil {
			t.Error("a slow asker's release would free the signal under its next owner")
		}
	})
}

// A hookedLock calls the script's hook for each Lock, and guards nothing.
type hookedLock struct{ script *script }

func (l hookedLock) Lock()       { _ = l.script.call("Lock") }
func (hookedLock) TryLock() bool { return true }
func (hookedLock) Unlock()       {}

func TestACloseWaitsForASignalThatIsTakenAndNotYetSent(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s := must(d.NewStream(WithLock(hookedLock{sc})))
		sc.during("New", func() error {
			sc.during("Lock", func() error {
				d.Fail(nil)
				go s.Close()
				if s.freedWithin(lostPatience / 2) {
					t.Error("the stream was freed between two tries")
				}
				return nil
			})
			return nil
		})
		if _, err := s.Mark(); !errors.Is(err, ErrClosed) || !s.freedWithin(lostPatience) {
			t.Errorf("Mark() = %v, or the close did not end", err)
		}
	})
}
