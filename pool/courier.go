package pool

import (
	"sync"
	"time"
)

// A courier sends a marker from a goroutine of its own, for callers who must not
// wait at a full queue of a driver that cannot say whether it is full.
type courier struct {
	send   func() // bound once, so that starting it does not allocate
	result chan error

	mu    sync.Mutex
	timer *time.Timer
	away  bool // a send outlasted its caller's patience, and its result is still to be taken
}

// courierPatience is far more than a call takes that has room.
const courierPatience = time.Millisecond

func newCourier(send func() error) *courier {
	c := &courier{result: make(chan error, 1), timer: time.NewTimer(courierPatience)}
	c.timer.Stop()
	c.send = func() { c.result <- send() }
	return c
}

// try returns the outcome of a send, or errNoRoom while one is under way.
func (c *courier) try() error {
	if !c.mu.TryLock() {
		return errNoRoom
	}
	defer c.mu.Unlock()
	if c.away {
		if len(c.result) == 0 {
			return errNoRoom
		}
		c.away = false
		if err := <-c.result; err != nil {
			return err
		}
	}
	go c.send()
	c.timer.Reset(courierPatience)
	defer c.timer.Stop()
	select {
	case err := <-c.result:
		return err
	case <-c.timer.C:
		c.away = true
		return errNoRoom
	}
}
