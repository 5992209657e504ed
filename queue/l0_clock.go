package queue

import (
	"math"
	"math/bits"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/ring"
)

// An l0Clock subtracts a device's stamps. They wrap, with 32 bits within
// minutes, so the host's clock supplies the number of whole laps.
type l0Clock struct {
	hz    uint64
	bits  uint
	epoch time.Time

	sweepPeriod time.Duration
	swept       atomic.Duration
}

// An l0Reading is a stamp, and a time since the epoch that is within a quarter
// of a lap of it: that of its append, or of the last sweep that found it unwritten.
type l0Reading struct {
	ticks uint64
	near  time.Duration
}

// l0Unstamped is in a stamp's word until the device writes it.
const l0Unstamped = math.MaxUint64

func (c *l0Clock) init(p l0.Properties) {
	const sweepsPerLap = 16
	c.hz, c.bits, c.epoch = max(p.ClockHz, 1), uint(min(max(p.ClockBits, 1), 64)), time.Now()
	c.sweepPeriod = time.Duration(l0Scale(int64(uint64(1)<<(c.bits-1)/(sweepsPerLap/2)), uint64(time.Second), c.hz))
}

func (c *l0Clock) now() time.Duration { return time.Since(c.epoch) }

func (c *l0Clock) sweepIsDue(now time.Duration) bool {
	if now-c.swept.Load() < c.sweepPeriod {
		return false
	}
	c.swept.Store(now)
	return true
}

// between picks, of the tick counts that agree with both stamps' valid bits,
// the one nearest to what the host saw.
func (c *l0Clock) between(start, end l0Reading) time.Duration {
	roughly := l0Scale(int64(end.near-start.near), c.hz, uint64(time.Second))
	ticks := ring.AtLeast(uint64(roughly)-1<<(c.bits-1), end.ticks-start.ticks, c.bits)
	return time.Duration(l0Scale(int64(ticks), uint64(time.Second), c.hz))
}

// l0Scale returns value*by/over, rounded towards zero, and saturates.
func l0Scale(value int64, by, over uint64) int64 {
	magnitude, sign := uint64(value), int64(1)
	if value < 0 {
		magnitude, sign = -magnitude, -1
	}
	high, low := bits.Mul64(magnitude, by)
	if high >= over {
		return sign * math.MaxInt64
	}
	quotient, _ := bits.Div64(high, low, over)
	return sign * int64(min(quotient, math.MaxInt64))
}
