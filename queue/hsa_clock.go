package queue

import (
	"math"
	"time"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
)

// An hsaClock reads the stamps of one GPU.
type hsaClock struct {
	runtime *hsa.Runtime
	agent   hsa.Agent
	// Nanoseconds in a tick of the GPU's clock, and of HSA's system clock.
	tick, systemTick float64
}

func newHSAClock(runtime *hsa.Runtime, gpu hsa.AgentInfo) (hsaClock, error) {
	systemRate, err := runtime.SystemClockRate()
	if err != nil {
		return hsaClock{}, err
	}
	c := hsaClock{runtime: runtime, agent: gpu.Agent, systemTick: 1e9 / float64(systemRate)}
	rate := float64(gpu.ClockRate)
	if rate == 0 {
		rate, err = c.inferRate()
	}
	c.tick = 1e9 / rate
	return c, err
}

// inferRate serves a ROCr that does not tell the clock's rate. Its conversion
// extrapolates from what it has measured since it started, and after 2 ms that
// is good enough to round to the whole megahertz at which such clocks run.
func (c hsaClock) inferRate() (float64, error) {
	const farFuture = 1 << 56
	time.Sleep(2 * time.Millisecond)
	from, err := c.runtime.SystemTick(c.agent, farFuture)
	if err != nil {
		return 0, err
	}
	to, err := c.runtime.SystemTick(c.agent, 2*farFuture)
	megahertz := farFuture / (float64(to-from) * c.systemTick) * 1e3
	return math.Round(megahertz) * 1e6, err
}

func (c hsaClock) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	return time.Duration(float64(int64(end.(*hsaSignal).End-start.(*hsaSignal).End)) * c.tick), nil
}

func (c hsaClock) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	s := signal.(*hsaSignal)
	ended, err := c.runtime.SystemTick(c.agent, s.End)
	if err != nil {
		return start, end, err
	}
	now, err := c.runtime.SystemClock()
	if err != nil {
		return start, end, err
	}
	end = time.Now().Add(time.Duration(float64(int64(ended-now)) * c.systemTick))
	return end.Add(time.Duration(float64(int64(s.Start-s.End)) * c.tick)), end, nil
}
