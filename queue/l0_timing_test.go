package queue_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

const l0Tick = 52 * time.Nanosecond

// l0StampAt records a timed event with the device's clock at ticks.
func l0StampAt(t *testing.T, s *pool.Stream, ticks uint64) pool.Event {
	t.Helper()
	defer control.Require(t).FreezeClock(ticks)()
	e := l0Record(t, s, pool.Timing)
	l0Must(t, e.Wait(t.Context()))
	return e
}

func TestL0ElapsedAcrossTheWrap(t *testing.T) {
	control.Require(t)
	for bits, index := range map[int]int{32: l0Zex, 36: l0Core, 64: l0CoreSecond} {
		s := l0Get(l0Open(t, index, queue.Config{}).NewStream())(t)
		start, end := l0StampAt(t, s, 1<<64-100), l0StampAt(t, s, 50)
		if forth, back := l0Get(start.Elapsed(end))(t), l0Get(end.Elapsed(start))(t); forth != 150*l0Tick || back != -forth {
			t.Errorf("%d bits: Elapsed = %v and back %v, want %v", bits, forth, back, 150*l0Tick)
		}
	}
}

// A 32-bit clock wraps every 223 s. The bubble's clock skips ahead in the sleeps.
func TestL0ElapsedOverSeveralLaps(t *testing.T) {
	standIn := control.Require(t)
	defer standIn.Instant()()
	const long = 520 * time.Second
	synctest.Test(t, func(t *testing.T) {
		s := l0Get(l0Open(t, l0Zex, queue.Config{}).NewStream())(t)
		first := l0StampAt(t, s, 0)
		time.Sleep(long)
		second := l0StampAt(t, s, uint64(long/l0Tick))

		// This one is appended now, and stamped much later.
		gate, third := l0Get(s.Hold())(t), l0Record(t, s, pool.Timing)
		time.Sleep(long)
		defer standIn.FreezeClock(uint64(2 * long / l0Tick))()
		gate.Open()
		l0Get(l0.List(s.Native()).Synchronize(time.Minute))(t)

		for _, elapsed := range []time.Duration{l0Get(first.Elapsed(second))(t), l0Get(second.Elapsed(third))(t), -l0Get(third.Elapsed(first))(t) / 2} {
			if (elapsed - long).Abs() > 10*time.Microsecond { // the driver rounds its frequency
				t.Errorf("Elapsed = %v, want %v", elapsed, long)
			}
		}
	})
}
