package pool

import (
	"testing"

	"github.com/tidemark/tidemark/hw/shm"
)

// sharedSteps runs the steps of records by hand, and watches through a page of its own.
func sharedSteps(t *testing.T, test func(t *testing.T, e *sharedEvent, s *Stream, seen *shm.Page)) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.reserver = true
		d := sc.open(Config{})
		s, _ := sc.stream(d)
		e := must(d.NewEvent(Interprocess))
		seen := must(shm.Open(must(e.Export()), d.Info().Vendor))
		defer seen.Close()
		test(t, e.attached().delegate.(*sharedEvent), s, seen)
	})
}

func reserved(t *testing.T, e *sharedEvent, s *Stream) (*lease, shm.Point) {
	l, at, err := e.reserve(s, false)
	if err != nil {
		t.Fatal(err)
	}
	return l, at
}

func TestInterprocessSlowRecordDoesNotReplaceALaterOne(t *testing.T) {
	sharedSteps(t, func(t *testing.T, e *sharedEvent, s *Stream, seen *shm.Page) {
		l, early := reserved(t, e, s)
		_, late := reserved(t, e, s)
		e.publish(l, late, s.mark(2, 0), false)
		e.publish(l, early, s.mark(1, 0), false)
		if own := must(e.latest()); seen.Latest() != late || own.Seq() != 2 {
			t.Errorf("the latest is point %d and mark %d, want %d and 2", seen.Latest(), own.Seq(), late)
		}
	})
}

func TestInterprocessCallOfARefusedRecordFinishesNothing(t *testing.T) {
	sharedSteps(t, func(t *testing.T, e *sharedEvent, s *Stream, seen *shm.Page) {
		refused, at := reserved(t, e, s)
		e.settle(refused, at, nil)
		next := must(seen.Claim()) + 1
		e.finish(refused, at)
		if watermark, _ := seen.Look(next); next != at || watermark != 0 {
			t.Errorf("the lane's next holder has point %d after %d, and the watermark %d", next, at, watermark)
		}
	})
}

func TestInterprocessCloseFreesAnUnsettledLane(t *testing.T) {
	sharedSteps(t, func(t *testing.T, e *sharedEvent, s *Stream, seen *shm.Page) {
		l, at := reserved(t, e, s)
		e.finish(l, at)
		if err := s.device.Close(); err != nil {
			t.Fatal(err)
		}
		if next := must(seen.Claim()); next != at {
			t.Errorf("the first free lane ends at point %#x, want %#x", next, at)
		}
	})
}
