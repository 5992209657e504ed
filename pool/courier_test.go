package pool

import (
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
