package pool

import (
	"context"
	"runtime"
	"time"
)

// Wait returns when the mark is done or has failed, or the context has ended.
// Done beats an ended context. It spins briefly and then sleeps.
func (m Mark) Wait(ctx context.Context) error { return m.waitFor(ctx, m.device()) }

func (m Mark) device() *Device {
	if s := m.Stream(); s != nil {
		return s.device
	}
	return nil
}

func (d *Device) tracesWaits() bool { return d != nil && d.hooks.Wait != nil }

// waitFor waits, and reports that to a device's hook.
func (m Mark) waitFor(ctx context.Context, d *Device) error {
	if !d.tracesWaits() || m.line == nil {
		if m.knownDone() {
			return nil
		}
		return m.wait(ctx)
	}
	began := time.Now()
	err := m.wait(ctx)
	d.hooks.Wait(m, began, err)
	return err
}

func (m Mark) wait(ctx context.Context) error {
	if done, err := m.poll(waiting); done || err != nil {
		return err
	}
	if ctx == nil {
		ctx = context.Background()
	}
	s := m.line.stream
	if s == nil || m.blocking() || ctx.Err() != nil {
		return m.sleep(ctx)
	}
	var err error
	settled := func() (done bool) {
		done, err = m.poll(waiting)
		return done || err != nil
	}
	if s.traits.Interrupts {
		if yieldUntil(settled) {
			return err
		}
		return m.sleep(ctx)
	}
	began := time.Now()
	if !s.spinUntil(ctx, began, settled) {
		err = m.sleep(ctx)
	}
	s.learnSpin(time.Since(began))
	return err
}

// yieldUntil is the spin for a queue that a goroutine serves: a yield lets it run.
func yieldUntil(settled func() bool) bool {
	const yields = 2 // more would only move the two goroutines onto different cores
	for range yields {
		if runtime.Gosched(); settled() {
			return true
		}
	}
	return false
}

// A driver wakes a sleeper some 200 µs late. So a stream whose waits are that
// short spins through them, and one whose waits are long hardly spins at all.
const (
	shortestSpin = 40 * time.Microsecond
	longestSpin  = time.Millisecond
	yieldEvery   = 20 * time.Microsecond
	maxSpins     = 50_000 // ends the spin where the clock stands still, as under testing/synctest
	maxSpinners  = 4      // on one stream
)

func (s *Stream) learnSpin(waited time.Duration) {
	budget := s.spin.Load()
	if waited > longestSpin {
		budget = 0
	} else {
		budget = min(max(2*waited, budget-budget/8), longestSpin)
	}
	if budget != s.spin.Load() {
		s.spin.Store(budget)
	}
}

// spinUntil polls for as long as suits the stream, and reports whether that was long enough.
func (s *Stream) spinUntil(ctx context.Context, began time.Time, settled func() bool) bool {
	defer s.spinners.Dec()
	if s.spinners.Inc() > maxSpinners {
		return false
	}
	budget, nextYield := max(s.spin.Load(), shortestSpin), yieldEvery
	for range maxSpins {
		if settled() {
			return true
		}
		if spun := time.Since(began); spun >= nextYield {
			if spun >= budget || ctx.Err() != nil {
				return false
			}
			runtime.Gosched()
			nextYield = spun + yieldEvery
		}
	}
	return false
}

// A sleeper is a pooled waiter for a goroutine.
type sleeper struct {
	waiter
	woken chan struct{}
}

func newSleeper() *sleeper {
	w := &sleeper{woken: make(chan struct{}, 1)}
	w.notify = func() { w.woken <- struct{}{} }
	return w
}

func (m Mark) sleep(ctx context.Context) error {
	if ctx.Err() == nil {
		var w *sleeper
		if s := m.line.stream; s != nil {
			w = s.device.sleepers.Get().(*sleeper)
			defer s.device.sleepers.Put(w)
		} else {
			w = newSleeper()
		}
		w.seq = m.seq()
		m.line.enlist(&w.waiter)
		select {
		case <-w.woken:
		case <-ctx.Done():
			if !m.line.dismiss(&w.waiter) {
				<-w.woken
			}
		}
	}
	if done, err := m.poll(waiting); done || err != nil {
		return err
	}
	return m.diagnose(ctx)
}
