package pool

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
)

// A crowd is goroutines that sleep for one mark.
type crowd struct{ done, cancelled atomic.Int64 }

const crowdSize = 3

func newCrowd(ctx context.Context, m Mark) *crowd {
	c := new(crowd)
	for range crowdSize {
		go func() {
			if err := m.Wait(ctx); err == nil {
				c.done.Inc()
			} else if errors.Is(err, context.Canceled) {
				c.cancelled.Inc()
			} else {
				panic(err)
			}
		}()
		synctest.Wait()
	}
	return c
}

func (c *crowd) require(t *testing.T, done, cancelled int64) {
	t.Helper()
	if synctest.Wait(); c.done.Load() != done || c.cancelled.Load() != cancelled {
		t.Errorf("%d done and %d cancelled, want %d and %d", c.done.Load(), c.cancelled.Load(), done, cancelled)
	}
}

func TestSleepersShareOnlyTheirOwnMarkAndContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := &timeline{source: idleSource{}}
		ctx, cancel := context.WithCancel(t.Context())
		impatient := newCrowd(ctx, line.mark(1, Blocking))
		patient := newCrowd(t.Context(), line.mark(1, Blocking))
		later := newCrowd(t.Context(), line.mark(2, Blocking))
		if len(line.waiters) != 3 || line.sleeping() != 3*crowdSize {
			t.Errorf("%d waiters for %d goroutines", len(line.waiters), line.sleeping())
		}
		cancel()
		impatient.require(t, 0, crowdSize)
		patient.require(t, 0, 0)
		line.advance(1)
		patient.require(t, crowdSize, 0)
		later.require(t, 0, 0)
		line.advance(2)
		later.require(t, crowdSize, 0)
	})
}

func TestAWaitKeepsAPassingErrorThatItsSpinMet(t *testing.T) {
	for name, wait := range map[string]func(Mark, context.Context) error{
		"Wait":    Mark.Wait,
		"WaitAll": func(m Mark, ctx context.Context) error { return WaitAll(ctx, m) },
	} {
		scripted(t, func(t *testing.T, sc *script) {
			s, _ := sc.stream(sc.open(Config{}))
			sc.during("Submit", func() error {
				sc.during("Submit", func() error { return errRefused })
				return ErrExhausted
			})
			if err := wait(s.LazyMark(), t.Context()); !errors.Is(err, errRefused) {
				t.Errorf("%s() = %v", name, err)
			}
		})
	}
}

func TestOnlyTheFirstWaiterOfAnOutsideEventSpins(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		e := must(d.acquire(0, borrowed{newAnchor(d, &scriptSignal{script: sc}, sc.kind, nil)}))
		const later = 10
		for i := range 1 + later {
			if i == 1 {
				sc.asks.Store(0)
			}
			go func() { _ = e.Wait(t.Context()) }()
			synctest.Wait()
		}
		if asks := sc.asks.Load(); asks > 2*later {
			t.Errorf("%d later waiters asked the driver %d times", later, asks)
		}
		d.Fail(nil)
		time.Sleep(time.Second) // for the watcher to end
	})
}
