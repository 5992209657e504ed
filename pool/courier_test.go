package pool

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQueryPlansAgainAfterMakingASignal(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		s, _ := sc.stream(sc.open(Config{}))
		lazy := s.LazyMark()
		sc.during("New", func() error { sc.mayWait = true; return nil }) // the queue fills meanwhile
		_, leave := stall(sc, nil)
		time.AfterFunc(time.Minute, leave)
		began := time.Now()
		requireOutcome(t, lazy, false, nil)
		requireOutcome(t, lazy, false, nil)
		if waited := time.Since(began); waited > courierPatience {
			t.Errorf("the queries took %v", waited)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
	})
}

func TestAwaitShutsNoGateBeforeAMarkerThatIsBrieflyHeldUp(t *testing.T) {
	for held, gates := range map[time.Duration]int{awaitPatience / 2: 0, 2 * awaitPatience: 1} {
		scripted(t, func(t *testing.T, sc *script) {
			d, _ := sc.openWith(func(traits *QueueTraits) { traits.SharesHardware = true })
			var launching sync.Mutex
			s, other := must(d.NewStream()), must(d.NewStream(WithLock(&launching)))
			lazy := other.LazyMark()
			launching.Lock()
			time.AfterFunc(held, launching.Unlock)
			if err := s.Await(lazy); err != nil || len(s.shutGates()) != gates {
				t.Errorf("with the lock held for %v, Await gave %v and shut %d gates", held, err, len(s.shutGates()))
			}
			time.Sleep(held)
		})
	}
}
