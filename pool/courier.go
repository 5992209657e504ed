package pool

import (
	"sync"
	"time"
)

// A courier sends a marker from a goroutine of its own, for callers who must not
// wait at a full queue of a driver that cannot say whether it is full.
type courier struct {
	mu     sync.Mutex
	send   func() // bound once, so that starting it does not allocate
	result chan error
	timer  *time.Timer
	away   bool // a send outlasted its caller's patience, and its result is still to be taken
}

// courierPatience is far more than a call takes that has room.
const courierPatience = time.Millisecond

// flush returns the outcome of a flush of s, or errNoRoom while one is under way.
func (c *courier) flush(s *Stream) error {
	if !c.mu.TryLock() {
		return errNoRoom
	}
	defer c.mu.Unlock()
	if c.send == nil {
		c.result, c.timer = make(chan error, 1), time.NewTimer(courierPatience)
		c.send = func() { c.result <- s.sendOwed(true, true) }
	}
	if c.away {
		if len(c.result) == 0 {
			return errNoRoom
		}
		c.away = false
		<-c.result // of another's marker, perhaps; an error that lasts comes again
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
