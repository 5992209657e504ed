package pool

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errRefused = errors.New("refused")

func awaitKeeper() {
	time.Sleep(4 * keeperPeriod)
	synctest.Wait()
}

func requireSignalsInUse(t *testing.T, d *Device, want int64) {
	t.Helper()
	if stats := d.Stats(); stats.Signals-stats.IdleSignals != want {
		t.Fatalf("%d signals are in use, want %d", stats.Signals-stats.IdleSignals, want)
	}
}

// failMark tries a marker whose call fails, or panics.
func failMark(sc *script, s *Stream, panics bool) {
	defer func() { _ = recover() }()
	sc.during("Submit", func() error {
		if panics {
			panic(errRefused)
		}
		return errRefused
	})
	_, _ = s.Mark()
}

func TestSignalsOfFailedOpsComeBack(t *testing.T) {
	for name, panics := range map[string]bool{"refused": false, "panicking": true} {
		t.Run(name+" on a stream that never drains", func(t *testing.T) {
			scripted(t, func(t *testing.T, sc *script) {
				s, q := sc.stream(sc.open(Config{}))
				for range 100 {
					failMark(sc, s, panics)
					q.finish(must(s.Mark()).Seq() - 1)
					awaitKeeper()
				}
				requireSignalsInUse(t, s.device, 1) // the pending marker's
			})
		})
		t.Run(name+" before a gap", func(t *testing.T) {
			scripted(t, func(t *testing.T, sc *script) {
				s, q := sc.stream(sc.open(Config{}))
				failMark(sc, s, panics)
				last := must(s.Mark())
				failMark(sc, s, panics)
				requireSignalsInUse(t, s.device, 4) // none goes while its place is pending
				q.finish(last.Seq())
				awaitKeeper()
				requireSignalsInUse(t, s.device, 1)
			})
		})
	}
}

func TestAWindowShrinksOnlyOnceItStaysSparse(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		steps := func(depth, want int) {
			for range trimPeriods / 2 {
				var last Mark
				for range depth {
					last = must(s.Mark())
				}
				q.finish(last.Seq())
				awaitKeeper()
				if size := s.window.Size(); size < want {
					t.Fatalf("the window has shrunk to %d between steps of %d markers", size, depth)
				}
			}
			if size := s.window.Size(); size != want {
				t.Fatalf("after steps of %d markers the window has %d slots, want %d", depth, size, want)
			}
		}
		steps(3*smallWindow, 4*smallWindow)
		steps(1, smallWindow)
	})
}

// slowSignal takes a while over what the keeper does with it.
type slowSignal struct {
	*scriptSignal
	delay func()
}

func (s slowSignal) Reset() error       { s.delay(); return nil }
func (s slowSignal) Destroy(bool) error { s.delay(); return nil }

func TestAFaultShowsDuringALongRound(t *testing.T) {
	for name, resets := range map[string]bool{"of trimming": false, "of resetting": true} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, sc *script) {
				faulted := make(chan time.Time, 1)
				var d *Device
				delay := func() {
					if d.Err() == nil && len(faulted) == 0 {
						sc.during("Check", func() error { return ErrDeviceLost })
						faulted <- time.Now()
					}
					time.Sleep(50 * time.Microsecond)
				}
				sc.counted, sc.kind.SlowReset = always, resets
				sc.kind.New = func() (NativeSignal, error) { return slowSignal{&scriptSignal{script: sc}, delay}, nil }
				d = sc.open(Config{})
				s, _ := sc.stream(d)
				burst := make([]*signal, 10_000)
				for i := range burst {
					burst[i] = must(d.signals.take(sc.kind, nil))
				}
				for _, sig := range burst {
					d.signals.release(sig)
				}
				m := must(s.Mark())
				for _, err := m.Query(); err == nil; _, err = m.Query() {
					time.Sleep(time.Millisecond)
				}
				if late := time.Since(<-faulted); late > 100*time.Millisecond {
					t.Errorf("the fault showed after %v", late)
				}
			})
		})
	}
}

func TestTheWindowOfABusyStreamShrinksToo(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		for range 10_000 {
			must(s.Mark())
		}
		for range trimPeriods {
			q.finish(must(s.Mark()).Seq() - 1)
			awaitKeeper()
		}
		if size := s.window.Size(); size != smallWindow {
			t.Errorf("the window has %d slots", size)
		}
	})
}

func TestAHookThatPanicsKeepsNoSignalOrLock(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		armed := true
		d := sc.open(Config{TimeAll: true, Hooks: Hooks{Timed: func(Mark, time.Time, time.Time) {
			if armed {
				armed = false
				panic("in the hook")
			}
		}}})
		s, q := sc.stream(d)
		m := must(s.Mark())
		q.finish(m.Seq())
		_ = m.Wait(t.Context())
		func() {
			defer func() { _ = recover() }()
			_, _ = s.Mark()
		}()
		if armed || !s.submitMu.TryLock() {
			t.Fatal("the hook did not run, or a lock is still held")
		}
		s.submitMu.Unlock()
		awaitKeeper()
		requireSignalsInUse(t, d, 0)
	})
}

func TestACallRunsNoHookUnderTheUsersLock(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		var users sync.Mutex
		reports := 0
		d := sc.open(Config{TimeAll: true, Hooks: Hooks{Timed: func(Mark, time.Time, time.Time) {
			if reports++; !users.TryLock() {
				t.Error("the hook runs under the lock")
				return
			}
			users.Unlock()
		}}})
		s := must(d.NewStream(WithLock(&users)))
		m := must(s.Mark())
		sc.queues[s].finish(m.Seq())
		requireOutcome(t, m, true, nil)
		if err := s.Call(func() {}); err != nil {
			t.Fatal(err)
		}
		sc.queues[s].finish(m.Seq() + 2)
		if awaitKeeper(); reports != 2 { // the call's marker is timed too
			t.Errorf("%d reports", reports)
		}
	})
}

func TestTimeAllStampsLentMarks(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		s, q := sc.stream(sc.open(Config{TimeAll: true}))
		s.traits.Carries = true
		for name, lend := range map[string]func(func(Loan) error, Flags, ...Mark) (Mark, error){"Carry": s.Carry, "Offload": s.Offload} {
			if m := must(lend(func(Loan) error { return nil }, 0)); !q.marker(m).Timed {
				t.Errorf("the mark of %s has no stamp", name)
			}
		}
	})
}

func TestASignalThatNoMarkerFollowsIsNotReused(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		closing, q := sc.stream(d)
		other, _ := sc.stream(d)
		sc.during("after Submit", func() error { return errRefused })
		_ = must(d.NewEvent(Timing)).Record(closing)
		sc.during("Submit", func() error {
			sc.during("Submit", func() error { return errRefused }) // the second try
			return errRefused
		})
		if err := closing.Close(); !errors.Is(err, errRefused) {
			t.Fatalf("Close() = %v", err)
		}
		marks := []Mark{must(other.Mark()), must(other.Mark()), must(other.Mark())}
		q.finish(1)
		for _, m := range marks {
			requireOutcome(t, m, false, nil)
		}
	})
}

func TestCloseSendsItsLastMarkerAgain(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		sc.during("after Submit", func() error { return errRefused })
		time.AfterFunc(time.Second, func() { q.finish(2) })
		began := time.Now()
		if err := s.Close(); !errors.Is(err, errRefused) || time.Since(began) < time.Second {
			t.Errorf("Close() = %v after %v, before the queue had drained", err, time.Since(began))
		}
		awaitKeeper()
		requireSignalsInUse(t, d, 0)
	})
}

func TestHoldsGiveBackTheirRoomThoughOneIsAlwaysPending(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		d := sc.open(Config{})
		awaited, _ := sc.stream(d)
		s, q := sc.stream(d)
		mark := must(awaited.Mark())
		for range 2 * idleHolds {
			_ = s.Await(mark)
		}
		q.finish(2*idleHolds - 1)
		awaitKeeper()
		s.holdsMu.Lock()
		defer s.holdsMu.Unlock()
		if holds := s.held.holds[s.held.first:]; len(holds) != 1 || cap(s.held.holds) > idleHolds {
			t.Errorf("%d holds have room for %d", len(holds), cap(s.held.holds))
		}
	})
}

// Not in a bubble: there, waiting for a mutex does not count as blocked.
func TestAFaultIsSeenWhileASlabIsTrimmed(t *testing.T) {
	sc := newScript(t)
	d := sc.open(Config{})
	s, _ := sc.stream(d)
	var once sync.Once
	d.trimming.Store(true)
	pending := must(s.Mark())
	d.events.TrimFunc(0, func(*eventState) {
		once.Do(func() {
			sc.during("Check", func() error { return errRefused })
			select {
			case <-pending.Done():
			case <-time.After(10 * time.Second):
				t.Error("the keeper waits for the trim")
			}
		})
	})
}

// The keeper may have only one more round.
func TestOneSweepFreesAFinishedGate(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		idle := s.device.Stats()
		must(s.Hold()).Open()
		q.finish(1)
		s.recycle(fewQuestions)
		requireSignalsInUse(t, s.device, idle.Signals-idle.IdleSignals)
	})
}
