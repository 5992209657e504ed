package pool

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/ring"
)

func TestASlotsNextOwnerSeesOnlyItsOwnRecordings(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		other, _ := sc.stream(d)
		var marks []Mark
		for range 4 {
			marks = append(marks, must(s.Mark()))
		}
		blocking := s.mark(marks[3].Seq(), Blocking)
		first := must(d.NewEvent(0))
		e := first
		for _, mark := range []Mark{marks[0], marks[2], marks[1], marks[2], marks[2], blocking, {}, must(other.Mark()), marks[3]} {
			before := e.slot.Value.word()
			if e.Recorded() || must(e.Mark()) != (Mark{}) {
				t.Fatalf("a new event is at %v", must(e.Mark()))
			}
			if mark.line != nil {
				if err := e.publish(mark, nil, true, nil); err != nil || must(e.Mark()) != mark {
					t.Fatalf("publish() = %v, and the event is at %v, want %v", err, must(e.Mark()), mark)
				}
			}
			recorded := e.slot.Value.word()
			if err := e.Release(); err != nil || mark.line != nil && recorded.cycle() <= before.cycle() || e.slot.Value.word().cycle() <= recorded.cycle() {
				t.Fatalf("Release() = %v, or a cycle did not rise, so that a stale recorder's swap could succeed", err)
			}
			for e = must(d.NewEvent(0)); e.slot != first.slot; {
				e = must(d.NewEvent(0))
			}
		}

		timed := must(d.NewEvent(Timing))
		if err := errors.Join(timed.Record(s), timed.Release()); err != nil {
			t.Fatal(err)
		}
		q.finish(uint64(len(marks) + 1))
		awaitKeeper()
		requireSignalsInUse(t, d, 1) // the other stream's marker
	})
}

func TestTrimmedEventsLeaveNoRecordings(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, _ := sc.stream(d)
		recordAndRelease(d, must(s.Mark()), 8*idleNodes)
		time.Sleep(3 * trimPeriods * keeperPeriod)
		if live, idle := d.recordings.Len(); live != 0 || idle > 2*idleNodes {
			t.Errorf("%d recordings are in use, and %d idle", live, idle)
		}
	})
}

func TestSlotsThatCannotBeTrimmedGiveUpTheirRecordings(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, _ := sc.stream(d)
		mark, events := must(s.Mark()), make([]Event, 8*idleNodes)
		for i := range events {
			events[i] = must(d.NewEvent(0))
		}
		events = slices.DeleteFunc(events, func(e Event) bool { return e.slot.Index()%ring.MinIndex == 0 }) // one stays in each chunk
		for _, e := range events {
			_ = e.Release()
		}
		time.Sleep(2 * trimPeriods * keeperPeriod)
		recordAndRelease(d, mark, len(events))
		time.Sleep(3 * trimPeriods * keeperPeriod)
		if live, _ := d.recordings.Len(); live != 0 {
			t.Errorf("%d recordings are in use", live)
		}
	})
}

func recordAndRelease(d *Device, mark Mark, count int) {
	events := make([]Event, count)
	for i := range events {
		events[i] = must(d.NewEvent(0))
		_ = events[i].publish(mark, nil, false, nil)
	}
	for _, e := range events {
		_ = e.Release()
	}
}
