package pool

// These tests count the calls that a driver gets.

import (
	"testing"
)

func TestFinishedMarksCostFewQuestions(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, q := sc.stream(sc.open(Config{}))
		marks := make([]Mark, 256)
		for i := range marks {
			marks[i] = must(s.Mark())
		}
		q.finish(256)
		sc.asks.Store(0)
		for _, m := range marks {
			requireOutcome(t, m, true, nil)
		}
		if asks := sc.asks.Load(); asks > 9 {
			t.Errorf("%d questions", asks)
		}
	})
}

func TestACounterAnswersForTheMarksBehindIt(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = func(need Need) bool { return need.Lazy }
		s, q := sc.stream(sc.open(Config{}))
		s.LazyMark()
		if err := s.Flush(); err != nil {
			t.Fatal(err)
		}
		behind := must(s.Mark())
		if requireOutcome(t, behind, false, nil); sc.asks.Load() != 0 {
			t.Error("the driver was asked about a mark behind an unwritten count")
		}
		q.finish(behind.Seq())
		requireOutcome(t, behind, true, nil)
	})
}

func TestPolledLazyMarksStillShareMarkers(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		s, q := sc.stream(sc.open(Config{}))
		var pending []Mark
		for range 20 * maxDeferred {
			pending = append(pending, s.LazyMark())
			for q.finish(1 << 20); len(pending) > 0 && must(pending[0].Query()); {
				pending = pending[1:]
			}
			if len(pending) > 32 {
				t.Fatal("a lazy mark was not back within 32 turns")
			}
		}
		if markers := s.device.Stats().Markers; markers > 20 {
			t.Errorf("%d markers", markers)
		}
	})
}
