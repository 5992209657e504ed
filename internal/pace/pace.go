// Package pace spaces out the looks at something that has no interrupt. Each
// look wakes a thread, which takes a quarter of a millisecond on some machines,
// so a long wait takes few.
package pace

import (
	"runtime"
	"time"
)

// Pause is the time to the next look: a sixteenth of the wait so far, from shortest up to 16 ms.
func Pause(shortest, waited time.Duration) time.Duration {
	const longest = 16 * time.Millisecond
	return min(max(waited/16, shortest), longest)
}

// A Backoff paces a loop that may end at once. It yields a few times, doubles
// its pause up to 2 ms, and from there follows [Pause]. The zero Backoff is new.
type Backoff struct {
	yields int
	slept  time.Duration
	timer  *time.Timer
}

// Restart makes b new, and gives it a timer to keep: time.Sleep allocates one for each goroutine.
func (b *Backoff) Restart() {
	if b.yields, b.slept = 0, 0; b.timer == nil {
		b.timer = time.NewTimer(time.Hour)
		b.timer.Stop()
	}
}

// Sleep yields or sleeps.
func (b *Backoff) Sleep() {
	switch pause := b.next(); {
	case pause == 0:
		runtime.Gosched()
	case b.timer == nil:
		time.Sleep(pause)
	default:
		b.timer.Reset(pause)
		<-b.timer.C
	}
}

func (b *Backoff) next() time.Duration {
	const yields, first, doubledUpTo = 8, 32 * time.Microsecond, 2 * time.Millisecond
	if b.yields < yields {
		b.yields++
		return 0
	}
	pause := Pause(min(b.slept+first, doubledUpTo), b.slept)
	b.slept += pause
	return pause
}
