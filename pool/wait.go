package pool

import (
	"context"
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
	if m.blocking() || ctx.Err() != nil {
		return m.sleep(ctx)
	}
	var err error
	settled := func() (done bool) {
		done, err = m.poll(waiting)
		return done || err != nil
	}
	m.line.spinner.spinOrSleep(ctx, settled, func() { err = m.sleep(ctx) })
	return err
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
