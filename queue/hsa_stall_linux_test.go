package queue_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/pool"
)

func TestHSAWarmPoolsGoOnWhileACreationHangs(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		const workers, rounds = 64, 4
		d, err := t.tryOpen(pool.Config{Limits: pool.Limits{IdleSignals: 4096}})
		t.check(err)
		defer func() { t.check(d.Close()) }()
		a, b := t.stream(d), t.stream(d)
		round := func() (pool.Event, error) {
			event, err := d.NewEvent(pool.Timing)
			return event, errors.Join(err, event.Record(a), event.Block(b))
		}
		// Behind a gate, the pool grows to more signals than the workers take in all.
		gate, err := a.Hold()
		t.check(err)
		for range 2 * workers * rounds {
			event, err := round()
			t.check(err, event.Release())
		}
		gate.Open()
		t.check(b.Sync(t.ctx))
		for stats := d.Stats(); stats.IdleSignals < stats.Signals-stats.Streams; stats = d.Stats() {
			t.check(t.ctx.Err())
			time.Sleep(time.Millisecond)
		}

		var stuck, working sync.WaitGroup
		defer stuck.Wait()
		defer t.ResumeCreation()
		t.HangCreation()
		stuck.Go(func() {
			_, err := d.NewStream()
			t.want("the stream that had to wait", err, nil)
		})
		for !t.HangCreation() {
			time.Sleep(time.Millisecond)
		}
		watchdog := context.AfterFunc(t.ctx, t.ResumeCreation)
		for range workers {
			working.Go(func() {
				for range rounds {
					event, err := round()
					t.want("a round", errors.Join(err, b.Sync(t.ctx), event.Release()), nil)
				}
			})
		}
		if working.Wait(); !watchdog() {
			t.Error("the workers waited for the creation")
		}
	})
}

func TestHSACloseOutlivesLostWakeupsInROCr(t *testing.T) {
	for lost := 1; lost <= 2; lost++ { // the second is the spare queue's own
		t := newHSATest(t, "")
		d := t.open()
		t.check(t.stream(d).Close())
		before := t.LiveObjects()
		s := t.stream(d)
		t.LoseWakeups(lost)
		closed := make(chan error, 1)
		go func() { closed <- s.Close() }()
		select {
		case err := <-closed:
			t.check(err)
		case <-t.ctx.Done():
			t.Fatalf("Close hangs after %d lost wake-ups", lost)
		}
		if after := t.LiveObjects(); after != before {
			t.Errorf("%d signals and queues are live, want %d", after, before)
		}
	}
}
