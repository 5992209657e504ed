package locked

import (
	"runtime"
	"sync"
	"time"

	"go.uber.org/atomic"
)

// spinTime covers a short kernel. Spinning for longer takes a core from the packet processor.
const spinTime = 50 * time.Microsecond

// An Alarm is the interrupt that a stream's waits sleep on.
type Alarm struct {
	sleepers atomic.Int32
	cond     sync.Cond
}

// NewAlarm returns an alarm for one stream.
func NewAlarm() *Alarm { return &Alarm{cond: sync.Cond{L: new(sync.Mutex)}} }

// Ring must be called after each packet has completed.
func (a *Alarm) Ring() {
	if a.sleepers.Load() > 0 {
		a.cond.L.Lock()
		a.cond.Broadcast()
		a.cond.L.Unlock()
	}
}

// await spins for a while and then sleeps, until met. On a nil alarm it only spins.
func (a *Alarm) await(spin time.Duration, met func() bool) {
	for began := time.Now(); a == nil || time.Since(began) < spin; runtime.Gosched() {
		if met() {
			return
		}
	}
	a.cond.L.Lock()
	defer a.cond.L.Unlock()
	a.sleepers.Inc()
	defer a.sleepers.Dec()
	for !met() {
		a.cond.Wait()
	}
}
