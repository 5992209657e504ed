package pool

import (
	"context"
	"errors"
	"runtime"
	"time"
)

// Wait returns when the mark is done or has failed, or the context has ended.
// Done beats an ended context. It spins briefly and then sleeps.
func (m Mark) Wait(ctx context.Context) error {
	if m.knownDone() {
		return nil
	}
	if s := m.line.stream; s != nil && s.device.hooks.Wait != nil {
		began := time.Now()
		err := m.wait(ctx)
		s.device.hooks.Wait(m, began, err)
		return err
	}
	return m.wait(ctx)
}

func (m Mark) wait(ctx context.Context) error {
	if done, err := m.poll(waiting); done || err != nil {
		return err
	}
	s := m.line.stream
	switch {
	case s == nil || m.key&blockingBit != 0 || ctx.Err() != nil:
		return m.sleep(ctx)
	case s.traits.Interrupts:
		return m.yieldThenSleep(ctx)
	}
	began := time.Now()
	done, err := m.spin(ctx, began)
	if !done && err == nil {
		err = m.sleep(ctx)
	}
	s.learnSpin(time.Since(began))
	return err
}

// yieldThenSleep suits a queue that a goroutine serves: a yield lets it run.
func (m Mark) yieldThenSleep(ctx context.Context) error {
	const yields = 16
	for range yields {
		runtime.Gosched()
		if done, err := m.poll(waiting); done || err != nil {
			return err
		}
	}
	return m.sleep(ctx)
}

// A driver wakes a sleeper some 200 µs late. So a stream whose waits are that
// short spins through them, and one whose waits are long hardly spins at all.
const (
	shortestSpin = 40 * time.Microsecond
	longestSpin  = time.Millisecond
	yieldEvery   = 20 * time.Microsecond
	maxSpinners  = 4 // on one stream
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

func (m Mark) spin(ctx context.Context, began time.Time) (done bool, err error) {
	s := m.line.stream
	defer s.spinners.Dec()
	if s.spinners.Inc() > maxSpinners {
		return false, nil
	}
	budget := max(s.spin.Load(), shortestSpin)
	for nextYield := yieldEvery; ; {
		if done, err = m.poll(waiting); done || err != nil {
			return done, err
		}
		if spun := time.Since(began); spun >= nextYield {
			if spun >= budget || ctx.Err() != nil {
				return false, nil
			}
			runtime.Gosched()
			nextYield = spun + yieldEvery
		}
	}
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

// WaitAll returns when every mark is done, when any has failed, or when the context has ended.
func WaitAll(ctx context.Context, marks ...Mark) error {
	_, err := waitMany(ctx, marks, len(marks))
	return err
}

// WaitAny returns the index of a mark that is done or has failed, and its
// error. The index is -1 if the context ended first, or there are no marks.
func WaitAny(ctx context.Context, marks ...Mark) (int, error) {
	if len(marks) == 0 {
		return -1, errors.New("tidemark: WaitAny needs at least one mark")
	}
	return waitMany(ctx, marks, 1)
}

// survey polls marks until needed of them are done or one has failed, and
// returns that mark's index. Otherwise it returns how many are still needed.
func survey(marks []Mark, needed int) (index, missing int, err error) {
	for i, m := range marks {
		done := m.knownDone()
		if !done {
			done, err = m.poll(waiting)
		}
		if done {
			needed--
		}
		if err != nil || needed == 0 {
			return i, 0, err
		}
	}
	return -1, needed, nil
}

func waitMany(ctx context.Context, marks []Mark, needed int) (int, error) {
	const polls = 256 // spent on spinning, however many marks there are
	for spent := 0; ; spent += len(marks) + 3 {
		if index, missing, err := survey(marks, needed); missing == 0 {
			return index, err
		}
		if spent >= polls || ctx.Err() != nil || anyBlocking(marks) {
			break
		}
		runtime.Gosched()
	}
	if ctx.Err() == nil {
		sleepMany(ctx, marks, needed)
	}
	if index, missing, err := survey(marks, needed); missing == 0 {
		return index, err
	}
	for _, m := range marks {
		if !m.knownDone() {
			return -1, m.diagnose(ctx)
		}
	}
	return 0, nil // all finished since the survey
}

func anyBlocking(marks []Mark) bool {
	for _, m := range marks {
		if m.key&blockingBit != 0 {
			return true
		}
	}
	return false
}

func sleepMany(ctx context.Context, marks []Mark, needed int) {
	finished := make(chan bool, len(marks))
	waiters := make([]waiter, len(marks))
	for i, m := range marks {
		if m.knownDone() {
			finished <- true
			continue
		}
		waiters[i] = waiter{seq: m.seq(), notify: func() { finished <- m.knownDone() }}
		m.line.enlist(&waiters[i])
	}
	for ; needed > 0; needed-- {
		select {
		case done := <-finished:
			if done {
				continue
			}
		case <-ctx.Done():
		}
		break
	}
	for i, m := range marks {
		if waiters[i].notify != nil {
			m.line.dismiss(&waiters[i])
		}
	}
}
