package pool

// These tests hold single rules of the core, which a whole race would break too seldom to show.

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/tidemark/tidemark/internal/pace"
)

func TestAnIdleSignalCannotBeRetained(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		signals := &sc.open(Config{}).signals
		sig := must(signals.take(sc.kind, nil))
		if signals.release(sig); signals.retain(sig.Index()) != nil {
			t.Error("a stale reader's release would list the signal a second time")
		}
	})
}

func TestASignalIsAskedWhileTheCounterStandsStill(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = func(Need) bool { return false }
		s, q := sc.stream(sc.open(Config{}))
		m := must(s.Mark())
		q.finish(m.Seq())
		requireOutcome(t, m, true, nil)
	})
}

func TestASealedWatermarkStaysAndItsWaitersAreTold(t *testing.T) {
	line, told := &timeline{source: idleSource{}}, false
	line.enlist(&waiter{seq: 1, notify: func() { told = true }})
	if line.seal(ErrClosed); !told {
		t.Error("the waiter was not told")
	}
	advanced := line.advance(1)
	if done, err := line.outcome(1); advanced || done || !errors.Is(err, ErrClosed) {
		t.Errorf("advance() = %v, and then outcome() = %v, %v", advanced, done, err)
	}
}

// A heavySleeper is a source whose sleep only wake ends, and that has come as far as finished.
type heavySleeper struct {
	line     timeline
	finished uint64
	woken    chan struct{}
	sleptFor chan uint64
}

func newHeavySleeper() *heavySleeper {
	s := &heavySleeper{woken: make(chan struct{}, 1), sleptFor: make(chan uint64, 4)}
	s.line.source = s
	return s
}

func (s *heavySleeper) poll(uint64, intent) error {
	s.line.advance(s.finished)
	return nil
}

func (s *heavySleeper) sleep(seq uint64, _ *pace.Backoff) {
	s.sleptFor <- seq
	<-s.woken
}

func (s *heavySleeper) wake() { s.woken <- struct{}{} }

// The bubble fails the test if the watcher is not woken, or outlasts its waiters.
func TestAnEarlierWaiterTurnsTheWatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newHeavySleeper()
		s.line.watcher = s.line.watch
		for _, seq := range []uint64{2, 1} {
			w := &waiter{seq: seq}
			s.line.enlist(w)
			defer s.line.dismiss(w)
			if got := <-s.sleptFor; got != seq {
				t.Errorf("the watcher sleeps for %d, want %d", got, seq)
			}
		}
	})
}

// The last interrupt may have come before the waiter did.
func TestAWaiterWithoutAWatcherLooksForItself(t *testing.T) {
	s, told := newHeavySleeper(), false
	s.finished = 1
	if s.line.enlist(&waiter{seq: 1, notify: func() { told = true }}); !told {
		t.Error("the waiter sleeps for a marker that has finished")
	}
}
