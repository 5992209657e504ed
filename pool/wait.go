package pool

import (
	"context"
	"time"
)

// Wait returns when the mark is done or has failed, or the context has ended.
// Done beats an ended context. It spins briefly and then sleeps.
func (m Mark) Wait(ctx context.Context) error { return m.waitFor(ctx, m.device()) }

func (m Mark) device() *Device {
	if m.line == nil {
		return nil
	}
	return m.line.device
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
	if m.sleepsAtOnce() || ctx.Err() != nil {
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

// sleepsAtOnce also spares the driver of an outside event that is being watched already.
func (m Mark) sleepsAtOnce() bool {
	return m.blocking() || m.line != nil && m.line.stream == nil && m.line.wanted.Load() != 0
}

func (m Mark) sleep(ctx context.Context) error {
	if ctx.Err() == nil && !m.line.accompany(m.seq(), ctx.Done()) {
		m.line.sleepAlone(m.seq(), ctx.Done())
	}
	if done, err := m.poll(waiting); done || err != nil {
		return err
	}
	return m.diagnose(ctx)
}
