package queue_test

import (
	"errors"
	"testing"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// These tests run on Intel's own driver, which takes appends and executes nothing.

func TestIntelOffersEveryVariant(t *testing.T) {
	control.RequireIntel(t)
	l0WantVariants(t, 0, l0AllVariants)
}

// l0Abandon lets a device whose marks can never finish close.
func l0Abandon(t *testing.T, d *pool.Device) {
	t.Helper()
	l0Must(t, d.Err())
	d.Fail(errors.New("nothing executes"))
}

func TestIntelTakesEveryVariantsAppends(t *testing.T) {
	control.RequireIntel(t)
	for _, variant := range l0Open(t, 0, queue.Config{}).Info().Variants {
		t.Run(variant, func(t *testing.T) {
			rig := control.NewRig(t, 0)
			words, inOrder, outOfOrder := rig.Words(2), rig.List(l0.InOrder, l0.Asynchronous), rig.List(0, l0.Asynchronous)
			d := l0Open(t, 0, queue.Config{Variant: variant, Context: uintptr(rig.Context)})
			defer l0Abandon(t, d)
			own := l0Get(d.NewStream(pool.WithPriority(1)))(t)
			before := l0Get(l0Record(t, own, pool.Timing).Mark())(t)
			for _, list := range []l0.List{inOrder, outOfOrder} {
				s := l0Get(d.BorrowStream(uintptr(list)))(t)
				gate := l0Get(s.Hold())(t)
				l0Must(t, s.Await(before))
				before = l0Get(s.Carry(func(loan pool.Loan) error { return list.Copy(words[:1], words[1:], l0.Event(loan.Signal)) }, 0))(t)
				l0WantPending(t, before)
				l0WantPending(t, l0Record(t, s, 0))
				l0WantPending(t, l0Record(t, s, pool.Timing))
				gate.Open()
			}
		})
	}
}

func TestIntelCompletesMarksByItsCounter(t *testing.T) {
	control.RequireIntel(t)
	for _, variant := range []string{"counter-core", "counter-zex", "counter-pool"} {
		d := l0Open(t, 0, queue.Config{Variant: variant})
		s := l0Get(d.NewStream())(t)
		for range 3 { // later rounds reuse events, with no reset
			events := []pool.Event{l0Record(t, s, pool.Timing), l0Record(t, s, pool.Timing)}
			for _, e := range events {
				l0WantPending(t, e)
				handle, release, err := e.Native()
				l0Must(t, err)
				control.Complete(t, l0.Event(handle))
				release()
				if !l0Get(e.Query())(t) {
					t.Errorf("%s: the counter has passed, and the event is pending", variant)
				}
				l0Must(t, e.Release())
			}
		}
		l0Abandon(t, d)
	}
}
