package pool

import (
	"context"
	"runtime"
	"time"

	"go.uber.org/atomic"
)

// A spinner decides how long a timeline's waiters poll before they sleep: twice
// as long as recent waits took, unless those were too long to be worth it.
type spinner struct {
	// served says that a goroutine may be what moves the timeline, and a yield lets it run.
	served   bool
	spinning atomic.Int32
	budget   atomic.Duration
}

// A spinRule suits a spin to what a sleep would cost.
type spinRule struct{ shortest, longest, yieldEvery time.Duration }

const (
	maxSpins    = 50_000 // ends the spin where the clock stands still, as under testing/synctest
	maxSpinners = 4      // on one timeline
)

// A driver wakes a sleeper some 200 µs late, and Go's scheduler under 10.
func (p *spinner) rule() spinRule {
	if p.served {
		return spinRule{longest: 50 * time.Microsecond}
	}
	return spinRule{shortest: 40 * time.Microsecond, longest: time.Millisecond, yieldEvery: 20 * time.Microsecond}
}

// spinOrSleep returns when settled, or else after sleep.
func (p *spinner) spinOrSleep(ctx context.Context, settled func() bool, sleep func()) {
	if p.served {
		for range 2 { // enough for the shortest work, and cheaper than the clock
			if runtime.Gosched(); settled() {
				return
			}
		}
	}
	began := time.Now()
	if !p.spin(ctx, began, settled) {
		sleep()
	}
	p.learn(time.Since(began))
}

func (p *spinner) learn(waited time.Duration) {
	old, budget := p.budget.Load(), time.Duration(0)
	if longest := p.rule().longest; waited <= longest {
		budget = min(max(2*waited, old-old/8), longest)
	}
	if budget != old {
		p.budget.Store(budget)
	}
}

// spin polls within the budget, and reports whether that was long enough.
func (p *spinner) spin(ctx context.Context, began time.Time, settled func() bool) bool {
	defer p.spinning.Dec()
	if p.spinning.Inc() > maxSpinners {
		return false
	}
	rule := p.rule()
	budget, nextYield := max(p.budget.Load(), rule.shortest), rule.yieldEvery
	for range maxSpins {
		if settled() {
			return true
		}
		if spun := time.Since(began); spun >= nextYield {
			if spun >= budget || ctx.Err() != nil {
				return false
			}
			runtime.Gosched()
			nextYield = spun + rule.yieldEvery
		}
	}
	return false
}
