package pool

import (
	"context"
	"errors"
	"slices"
	"time"
)

// WaitAll returns when every mark is done, when any has failed, or when the context has ended.
func WaitAll(ctx context.Context, marks ...Mark) error {
	_, err := traceMany(ctx, marks, len(marks))
	return err
}

// WaitAny returns the index of a mark that is done or has failed, and its
// error. The index is -1 if the context ended first, or there are no marks.
func WaitAny(ctx context.Context, marks ...Mark) (int, error) {
	if len(marks) == 0 {
		return -1, errors.New("tidemark: WaitAny needs at least one mark")
	}
	return traceMany(ctx, marks, 1)
}

// traceMany waits, and reports the marks that are done, or else those that it was left with.
func traceMany(ctx context.Context, marks []Mark, needed int) (int, error) {
	if !slices.ContainsFunc(marks, func(m Mark) bool { return m.device().tracesWaits() }) {
		return waitMany(ctx, marks, needed)
	}
	began := time.Now()
	index, err := waitMany(ctx, marks, needed)
	for _, m := range marks {
		if d := m.device(); d.tracesWaits() && m.knownDone() == (err == nil) {
			d.hooks.Wait(m, began, err)
		}
	}
	return index, err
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

func waitMany(ctx context.Context, marks []Mark, needed int) (index int, err error) {
	if ctx == nil {
		ctx = context.Background()
	}
	settled := func() bool {
		var missing int
		index, missing, err = survey(marks, needed)
		return missing == 0
	}
	if settled() {
		return index, err
	}
	// It spins as a wait for the first pending mark would.
	switch first := slices.IndexFunc(marks, func(m Mark) bool { return !m.knownDone() }); {
	case first < 0 || ctx.Err() != nil:
	case slices.ContainsFunc(marks, Mark.sleepsAtOnce):
		sleepMany(ctx, marks, needed)
	default:
		marks[first].line.spinner.spinOrSleep(ctx, settled, func() { sleepMany(ctx, marks, needed) })
	}
	if index >= 0 || settled() { // a passing error would not show a second time
		return index, err
	}
	for _, m := range marks {
		if !m.knownDone() {
			return -1, m.diagnose(ctx)
		}
	}
	return 0, nil // all finished since the survey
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
