package pool

import (
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/internal/pace"
)

// A guard keeps native objects alive for the calls that use them. Entering never waits.
type guard struct{ users atomic.Int64 }

const guardShut = -1 << 62

// enter reports whether the objects may be used, until leave.
func (g *guard) enter() bool {
	if g.users.Load() < 0 { // or callers who keep coming could hide that all have left
		return false
	}
	if g.users.Inc() > 0 {
		return true
	}
	g.users.Dec()
	return false
}

func (g *guard) leave() { g.users.Dec() }

// lostPatience is how long a close waits for calls that are inside a lost device's driver.
const lostPatience = time.Second

// shut refuses new users and reports whether the old ones have left.
func (g *guard) shut(d *Device) bool {
	g.users.Add(guardShut)
	return d.outwait(func() bool { return g.users.Load() == guardShut })
}

// outwait polls until callers have left. It gives up only on a lost device, whose driver may never return.
func (d *Device) outwait(left func() bool) bool {
	var nap pace.Backoff
	var lostAt time.Time
	for !left() {
		switch {
		case d.Err() == nil:
		case lostAt.IsZero():
			lostAt = time.Now()
		case time.Since(lostAt) > lostPatience:
			return false
		}
		nap.Sleep()
	}
	return true
}
