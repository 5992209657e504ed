package pool

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFaultReachesThoseWhoOnlyPoll(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		s, _ := sc.stream(sc.open(Config{}))
		m, cause := must(s.Mark()), errors.New("page fault")
		time.Sleep(time.Minute)
		sc.during("Check", func() error { return cause })
		time.Sleep(100 * time.Millisecond)
		requireOutcome(t, m, false, cause)
		requireOutcome(t, m, false, ErrDeviceLost)
	})
}

func TestTheKeeperParksOnceThePoolsAreTrimmed(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{Limits: Limits{IdleSignals: 4}})
		s, q := sc.stream(d)
		var events []Event
		for range 5000 {
			events = append(events, must(d.NewEvent(0)))
			if err := events[len(events)-1].Record(s); err != nil {
				t.Fatal(err)
			}
		}
		for i, e := range events {
			if i%2000 != 0 { // survivors keep their chunks
				_ = e.Release()
			}
		}
		q.finish(5000)
		time.Sleep(5 * time.Second)
		if stats := d.Stats(); stats.Signals != 4 || stats.IdleEvents > 2*idleNodes || s.window.Size() != smallWindow || d.keeper.state.Load() != keeperParked {
			t.Errorf("window of %d, keeper in state %d, %+v", s.window.Size(), d.keeper.state.Load(), stats)
		}
	})
}

func TestWorkAfterAPauseSetsTheKeeperGoingAgain(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, q := sc.stream(d)
		for seq := uint64(1); seq <= 3; seq++ {
			must(s.Mark())
			time.Sleep(10 * keeperPeriod)
			q.finish(seq)
			time.Sleep(3 * keeperPeriod)
			if synctest.Wait(); s.watermark() != seq || d.keeper.timer.Stop() {
				t.Fatalf("after mark %d the watermark is %d, or the keeper's timer is still set", seq, s.watermark())
			}
		}
	})
}
