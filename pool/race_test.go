package pool

// Each test here puts another call at one exact point of a protocol. They run
// in a bubble, where the keeper acts only when the test lets time pass.

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/ring"
)

func TestAnOvertakenReservationIsNotNumbered(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		s, q := sc.stream(sc.open(Config{}))
		var overtaker Mark
		sc.during("after Reserve", func() (err error) {
			overtaker, err = s.Mark()
			return err
		})
		overtaken := must(s.Mark())
		if first, second := q.marker(overtaker), q.marker(overtaken); first.Seq != 1 || second.Seq != 2 || first.Place >= second.Place {
			t.Errorf("marker %d lies at %d, and marker %d at %d", first.Seq, first.Place, second.Seq, second.Place)
		}
	})
}

func TestALazyMarkIsNotCoveredByAnEarlierReservation(t *testing.T) {
	for _, start := range []uint64{0, 1<<floorBits - 2, 1<<64 - 1<<20} {
		scripted(t, func(t *testing.T, sc *script) {
			sc.reserver = true
			s, q := sc.stream(sc.open(Config{}))
			q.position.Store(start)
			s.LazyMark()
			var lazy Mark
			var work uint64
			sc.during("after Reserve", func() error {
				work, lazy = q.work(), s.LazyMark()
				return nil
			})
			must(s.Mark())
			if marker := q.marker(lazy); marker.Seq == 0 || marker.Place < work {
				t.Errorf("the lazy mark's marker lies at %d, and its work at %d", marker.Place, work)
			}
		})
	}
}

func TestALazyMarkAloneOvertakesNothing(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		s, q := sc.stream(sc.open(Config{}))
		sc.during("after Reserve", func() error { s.LazyMark(); return nil })
		if place := q.marker(must(s.Mark())).Place; place != 0 {
			t.Errorf("the marker gave up its slot for slot %d", place)
		}
	})
}

func TestALazyMarkIsNotCoveredByACallUnderWay(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, _ := sc.stream(sc.open(Config{}))
		var lazy Mark
		sc.during("after Submit", func() error { lazy = s.LazyMark(); return nil })
		if exact := must(s.Mark()); lazy.Seq() <= exact.Seq() {
			t.Errorf("lazy mark %d shares marker %d, which was sent before it", lazy.Seq(), exact.Seq())
		}
	})
}

func TestSharingAndScopes(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		s, q := sc.stream(sc.open(Config{}))
		for i, step := range []struct {
			work, lazy bool
			flags      Flags
			seq        uint64
			scope      Scope
		}{
			{work: true, flags: NoFence, seq: 1, scope: ScopeNone},
			{flags: NoFence, seq: 1, scope: ScopeNone},
			{flags: ReleaseToDevice, seq: 2, scope: ScopeDevice},
			{seq: 3, scope: ScopeSystem},
			{flags: NoFence, seq: 3, scope: ScopeSystem},
			{lazy: true, seq: 3, scope: ScopeSystem},
			{work: true, seq: 4, scope: ScopeSystem},
			{work: true, lazy: true, flags: NoFence, seq: 5, scope: ScopeSystem},
		} {
			if step.work {
				q.work()
			}
			if step.lazy {
				s.LazyMark()
			}
			if marker := q.marker(must(s.Mark(step.flags))); marker.Seq != step.seq || marker.Scope != step.scope {
				t.Fatalf("step %d: marker %d with scope %d, want %d with %d", i, marker.Seq, marker.Scope, step.seq, step.scope)
			}
		}
	})
}

func TestNumbersPassTheWrapOfTheOrderWord(t *testing.T) {
	for _, reserver := range []bool{false, true} {
		scripted(t, func(t *testing.T, sc *script) {
			const start = 1<<40 - 3 // the window's cycle wraps there too
			sc.reserver = reserver
			s, q := sc.stream(sc.open(Config{}))
			s.word.Store(start << 1)
			s.order.Store(uint64(newOrder(start, 0, ScopeNone)))
			s.sent.Store(max(s.sent.Load(), start))
			s.reap()
			for want := uint64(start + 1); want < start+6; want++ {
				q.work()
				if m := must(s.Mark()); m.Seq() != want {
					t.Fatalf("got number %d, want %d", m.Seq(), want)
				}
			}
			q.finish(start + 4)
			requireOutcome(t, s.mark(start+4, 0), true, nil)
			requireOutcome(t, s.mark(start+5, 0), false, nil)
		})
	}
}

func TestAReusedSignalIsNotAskedBeforeItIsRecorded(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		first := must(s.Mark())
		q.finish(first.Seq())
		requireOutcome(t, first, true, nil)
		lazy := s.LazyMark()
		sc.during("Submit", func() error { requireOutcome(t, lazy, false, nil); return nil })
		must(s.Mark())
		if created := s.device.Stats().SignalsCreated; created != 1 {
			t.Errorf("%d signals were made, so none was reused", created)
		}
	})
}

func TestASignalIsNotReusedUnderItsAsker(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		other, otherQueue := sc.stream(d)
		m := must(s.Mark())
		sc.during("before Done", func() error {
			q.finish(m.Seq())
			s.reach(m.Seq())
			s.reap()
			if otherQueue.marker(must(other.Mark())).Signal == q.marker(m).Signal {
				t.Error("the signal has a new owner while it is being asked")
			}
			return nil
		})
		requireOutcome(t, m, true, nil)
	})
}

func TestAStaleWindowEntryIsNotPinned(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		m := must(s.Mark())
		q.finish(m.Seq())
		requireOutcome(t, m, true, nil)
		if s.pin(m.Seq()) != nil {
			t.Error("pinned the signal of a finished marker, which may have a new owner")
		}
	})
}

func TestASignalOutlivesTheBarriersThatWaitOnIt(t *testing.T) {
	for _, counted := range []func(Need) bool{nil, always} {
		scripted(t, func(t *testing.T, sc *script) {
			sc.reserver, sc.counted = true, counted
			d := sc.open(Config{})
			producer, produced := sc.stream(d)
			consumer, consumed := sc.stream(d)
			m := must(producer.Mark())
			if err := consumer.Await(m); err != nil {
				t.Fatal(err)
			}
			produced.finish(m.Seq())
			if err := producer.Close(); err != nil {
				t.Fatal(err)
			}
			next, nextQueue := sc.stream(d) // the script fails the test if it gets the awaited signal
			must(next.Mark())
			consumed.finish(1)
			nextQueue.finish(1)
			time.Sleep(time.Second)
			if stats := d.Stats(); counted == nil && stats.IdleSignals != stats.Signals {
				t.Errorf("%d of %d signals came back", stats.IdleSignals, stats.Signals)
			}
		})
	}
}

func TestTheWatermarkDoesNotMoveBack(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		first, second := must(s.Mark()), must(s.Mark())
		q.finish(second.Seq())
		sc.during("after Done", func() error { s.reach(second.Seq()); return nil })
		requireOutcome(t, first, true, nil)
		if !second.knownDone() {
			t.Error("a slow answer about an older mark undid a newer one")
		}
	})
}

func TestAMarkIsNeverBothFailedAndDone(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		s, q := sc.stream(sc.open(Config{}))
		m := must(s.Mark())
		q.finish(m.Seq())
		sc.during("after Passed", func() error {
			s.device.Fail(nil)
			requireOutcome(t, m, false, ErrDeviceLost)
			return nil
		})
		requireOutcome(t, m, false, ErrDeviceLost)
	})
}

func TestGatesAreForcedOnlyAfterEveryStreamHasFailed(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		gated, _ := sc.stream(d)
		other, _ := sc.stream(d)
		must(gated.Hold())
		m, forced := must(other.Mark()), false
		sc.during("Open", func() error { forced = true; requireOutcome(t, m, false, ErrDeviceLost); return nil })
		if d.Fail(nil); !forced {
			t.Error("the gate stayed shut")
		}
	})
}

// Not in a bubble: there, waiting for a mutex does not count as blocked.
func TestAnAnswerFromBeforeTheQueryIsNotShared(t *testing.T) {
	sc := newScript(t)
	d := sc.open(Config{})
	d.keeper.state.Store(keeperKicked) // so that it never starts
	s, q := sc.stream(d)
	m := must(s.Mark())
	var late sync.WaitGroup
	sc.during("after Done", func() error {
		q.finish(m.Seq()) // and the vendor's synchronize returns
		late.Go(func() {
			if done, _ := m.Query(); !done {
				t.Error("pending after the stream was synchronized")
			}
		})
		time.Sleep(20 * time.Millisecond)
		return nil
	})
	_, _ = m.Query()
	if late.Wait(); sc.asks.Load() != 2 {
		t.Errorf("%d questions for two queries", sc.asks.Load())
	}
}

func TestAWaiterThatComesLateIsWoken(t *testing.T) {
	line := &timeline{source: idleSource{}}
	woken := 0
	line.advance(2)
	line.enlist(&waiter{seq: 2, notify: func() { woken++ }})
	line.enlist(&waiter{seq: 4, notify: func() { woken += 100 }})
	line.enlist(&waiter{seq: 3, notify: func() { woken += 10 }})
	for _, step := range []struct{ seq, woken int }{{2, 1}, {3, 11}, {4, 111}} {
		if line.advance(uint64(step.seq)); woken != step.woken {
			t.Errorf("at %d: woken = %d, want %d", step.seq, woken, step.woken)
		}
	}
}

func TestAFailedCallLeavesNoGap(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		before := s.LazyMark()
		var during Mark
		sc.during("Submit", func() error { during = s.LazyMark(); return errRefused })
		failed, err := s.Mark()
		if !errors.Is(err, errRefused) {
			t.Fatalf("Mark() = %v", err)
		}
		next := must(s.Mark())
		q.finish(before.Seq())
		requireOutcome(t, before, true, nil)
		requireOutcome(t, during, false, nil)
		q.finish(next.Seq())
		requireOutcome(t, during, true, nil)
		requireOutcome(t, failed, false, errRefused)
		time.Sleep(time.Second)
		if stats := s.device.Stats(); stats.IdleSignals != stats.Signals {
			t.Errorf("%d of %d signals came back", stats.IdleSignals, stats.Signals)
		}
	})
}

func TestAStaleRecordDoesNotReachTheNextOwner(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{Limits: Limits{Events: 1}})
		s, _ := sc.stream(d)
		stale := must(d.NewEvent(0))
		if err := errors.Join(stale.Record(s), stale.Release()); err != nil { // leaves the slot armed
			t.Fatal(err)
		}
		stale = must(d.NewEvent(0))
		seen := ring.Stamp(stale.slot.Value.latest.Load())
		var next Event
		sc.during("Submit", func() error {
			err := stale.Release()
			next = must(d.NewEvent(0))
			return err
		})
		if err := stale.Record(s); !errors.Is(err, ErrReleased) || next.Recorded() {
			t.Errorf("Record() = %v; the next owner is recorded: %v", err, next.Recorded())
		}
		if next.slot.Value.latest.Load() == uint64(seen) {
			t.Error("a recorder that stalled just before its swap would succeed")
		}
	})
}

func TestOfRacingRecordsTheLaterPointWins(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		d := sc.open(Config{})
		s, q := sc.stream(d)
		e := must(d.NewEvent(0))
		sc.during("after Submit", func() error { q.work(); return e.Record(s) })
		if err := e.Record(s); err != nil || must(e.Mark()).Seq() != 2 {
			t.Errorf("Record() = %v, and the event is at %v", err, must(e.Mark()))
		}
	})
}

func TestRepublishingKeepsTheRecordingAndFailsAnEarlierLook(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, _ := sc.stream(d)
		e := must(d.NewEvent(Timing))
		for range 2 { // without a recording, and with one
			before, stamp, _ := e.pinned()
			d.signals.release(stamp)
			if mark := must(e.republish()); mark != before.mark || must(e.Mark()) != mark {
				t.Errorf("%v became %v, and the event is at %v", before.mark, mark, must(e.Mark()))
			}
			if e.swap(before.word, before.word) {
				t.Error("a record that looked earlier can still replace the recording")
			}
			if stamp != nil && stamp.Value.refs.Load() != 2 {
				t.Errorf("the stamp has %d references, want the window's and the event's", stamp.Value.refs.Load())
			}
			if err := e.Record(s); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestARecordingMovesAlongItsStreamPastTheWrapOfItsCycle(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		a, _ := sc.stream(d)
		b, _ := sc.stream(d)
		e := must(d.NewEvent(0))
		e.slot.Value.latest.Store(uint64(ring.NewStamp(1<<40-8, unarmed)))
		for _, s := range []*Stream{a, a, a, a, a, b, b, a} {
			want := s.mark(must(s.Mark()).Seq()+1, 0)
			if err := e.Record(s); err != nil || must(e.Mark()) != want {
				t.Fatalf("Record() = %v, and the event is at %v, want %v", err, must(e.Mark()), want)
			}
		}
	})
}

// Not in a bubble: there, waiting for a mutex does not count as blocked.
func TestTheCloseOfALostDeviceWaitsForACallUnderWay(t *testing.T) {
	sc := newScript(t)
	d := sc.open(Config{})
	d.keeper.state.Store(keeperKicked) // so that it never starts
	s, q := sc.stream(d)
	must(s.Mark())
	q.finish(1)
	s.observe(1) // so that the next marker inherits, and never enters the guard
	var closing sync.WaitGroup
	sc.during("Submit", func() error {
		d.Fail(nil)
		closing.Go(func() { _ = s.Close() })
		if s.freedWithin(20 * time.Millisecond) {
			t.Error("the queue was freed under its caller")
		}
		return nil
	})
	_, _ = s.Mark()
	closing.Wait()
}

func TestACallsMarkerThatIsPartedFromItsGateIsSentAgain(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		s, q := sc.stream(sc.open(Config{}))
		sc.during("after Submit", func() error { q.work(); return nil })
		ran := make(chan struct{})
		if err := s.Call(func() { close(ran) }); err != nil {
			t.Fatal(err)
		}
		q.finish(1)
		select {
		case <-ran:
			t.Fatal("the call runs beside the work that lies before its gate")
		case <-time.After(time.Second):
		}
		q.finish(3) // the work, a gate that was opened at once, and the second marker
		<-ran
	})
}
