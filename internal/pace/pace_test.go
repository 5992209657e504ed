package pace

import (
	"testing"
	"time"
)

func TestALongWaitTakesFewNapsAndEndsLittleLate(t *testing.T) {
	var (
		b      Backoff
		waited time.Duration
		naps   int
	)
	for ; waited < 10*time.Second; naps++ {
		pause := b.next()
		if pause > 17*time.Millisecond || pause > max(waited/8, 2100*time.Microsecond) {
			t.Fatalf("a pause of %v after %v", pause, waited)
		}
		waited += pause
	}
	if naps > 700 {
		t.Errorf("%d naps in %v", naps, waited)
	}
}

func TestARestartedBackoffSleepsWithoutAllocating(t *testing.T) {
	var b Backoff
	slept := make(chan struct{})
	sleep := func() {
		for b.Restart(); b.slept == 0; {
			b.Sleep()
		}
		slept <- struct{}{}
	}
	if allocations := testing.AllocsPerRun(50, func() { go sleep(); <-slept }); allocations > 0 {
		t.Errorf("%v allocations for each new goroutine", allocations)
	}
}
