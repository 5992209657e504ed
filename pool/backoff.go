package pool

import (
	"runtime"
	"time"
)

// A backoff paces a loop that polls: it yields a few times, then sleeps ever longer.
// Each nap wakes a thread, so a long wait takes few.
type backoff int

func (b *backoff) sleep() {
	if pause := b.next(); pause == 0 {
		runtime.Gosched()
	} else {
		time.Sleep(pause)
	}
}

// next doubles the pause each time up to 2 ms, and then every 16 times up to 16 ms.
func (b *backoff) next() time.Duration {
	const (
		yields, shortest = 8, 32 * time.Microsecond
		quick, slow      = 6, 3 // doublings
		napsPerSlow      = 16
	)
	naps := int(*b) - yields
	*b = min(*b+1, yields+quick+slow*napsPerSlow)
	switch {
	case naps < 0:
		return 0
	case naps <= quick:
		return shortest << naps
	}
	return shortest << (quick + (naps-quick)/napsPerSlow)
}
