package queue

import (
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/internal/pace"
	"github.com/tidemark/tidemark/pool"
)

const hsaShortestPause = 50 * time.Microsecond

// An hsaSleeper waits for a signal in the kernel where it can, and otherwise by
// looking now and then: on a signal without an interrupt ROCr would spin.
type hsaSleeper struct {
	runtime *hsa.Runtime
	woken   chan struct{} // holds a Wake
	// Sleep sets inDriver and then reads woken; Wake fills woken and then reads
	// inDriver. So a Wake that Sleep misses lowers alarm, which ends the driver's wait.
	inDriver atomic.Bool
	alarm    *hsa.Signal
	timer    *time.Timer
}

func newHSASleeper(runtime *hsa.Runtime) (*hsaSleeper, error) {
	alarm, err := runtime.NewSignal(1, true)
	if err != nil {
		return nil, err
	}
	s := &hsaSleeper{runtime: runtime, woken: make(chan struct{}, 1), alarm: alarm, timer: time.NewTimer(time.Hour)}
	s.timer.Stop()
	return s, nil
}

func (s *hsaSleeper) Sleep(until pool.Dependency) error {
	limit := hsa.Limit{Signal: until.Signal.(*hsaSignal).Signal, Below: 1}
	if until.Count != 0 {
		limit.Below = aqlBelow(until.Count)
	}
	if limit.Signal.Interrupts() && s.alarm.Interrupts() {
		s.sleepInDriver(limit)
	} else {
		s.poll(limit)
	}
	return nil
}

func (s *hsaSleeper) sleepInDriver(limit hsa.Limit) {
	s.alarm.Store(1)
	s.inDriver.Store(true)
	defer s.inDriver.Store(false)
	select {
	case <-s.woken:
		return
	default:
	}
	s.runtime.WaitEither(limit, hsa.Limit{Signal: s.alarm, Below: 1})
	select {
	case <-s.woken:
	default:
	}
}

func (s *hsaSleeper) poll(limit hsa.Limit) {
	defer s.timer.Stop()
	for began := time.Now(); limit.Signal.Load() >= limit.Below; {
		s.timer.Reset(pace.Pause(hsaShortestPause, time.Since(began)))
		select {
		case <-s.woken:
			return
		case <-s.timer.C:
		}
	}
}

func (s *hsaSleeper) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
	if s.inDriver.Load() {
		s.runtime.Store(s.alarm, 0)
	}
}

func (s *hsaSleeper) close() error { return s.runtime.DestroySignal(s.alarm) }
