// Package harness times workloads. It knows nothing of devices.
//
// A [Row] is one workload, and its variants are the ways of doing it. A
// variant's Setup describes a [Trial], of which the harness takes samples. The
// timed code is a loop that takes a count, so that no call through an
// interface or a closure stands between two operations.
package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Row is one workload with one set of parameters.
type Row struct {
	Name     string // such as "QueryDone/goroutines=12"
	Variants []Variant
}

// A Variant is one way to do a row's work. By their names, "peer" and "peer-*"
// are the alternatives to tidemark, and "floor" and "floor-*" are lower bounds.
type Variant struct {
	Name  string
	Setup func(*Trial)
}

// FullName is the variant's name as a benchmark, without the word "Benchmark".
func (r Row) FullName(v Variant) string { return r.Name + "/variant=" + v.Name }

// A Trial is a variant that is set up. The trials of a row live side by side,
// so whatever would disturb another one, such as a shut gate or a goroutine that
// spins, belongs in [Trial.Around].
type Trial struct {
	// MinOps is the fewest operations that each worker does in a sample.
	MinOps int
	// ReportCPU adds the process's use of processors, in percent of one, to each sample.
	ReportCPU bool

	ctx      context.Context
	cancel   context.CancelCauseFunc
	workers  []Worker
	arounds  []func() (end func())
	cleanups []func()
	batch    int           // operations between two readings of the clock
	pace     float64       // the last sample's nanoseconds for each operation, untimed steps included
	patience time.Duration // how long a sample may overrun before it counts as stuck

	failure struct {
		sync.Mutex
		err error
	}
}

// A Worker is one timed goroutine.
type Worker struct {
	// Loop does n operations.
	Loop func(n int)
	// Drain, if set, waits for the work that Loop left behind. It counts
	// towards the time for each operation, but not towards the percentiles.
	Drain func()
	// Prepare, if set, runs untimed before each operation. Such a worker must be the only one.
	Prepare func()
	// Around, if set, is [Trial.Around] on the worker's own goroutine.
	Around func() (end func())
}

// Start sets a variant up. The caller must close the trial.
func Start(ctx context.Context, v Variant) (*Trial, error) {
	t := &Trial{MinOps: 1, batch: 1, patience: 10 * time.Second}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.guard(func() {
		v.Setup(t)
		Expect(len(t.workers) > 0, "the variant has no worker")
	})
	if t.err() != nil {
		return nil, t.Close()
	}
	return t, nil
}

// Context ends when the run is cancelled, or the trial has failed or is stuck.
func (t *Trial) Context() context.Context { return t.ctx }

// Add adds a worker. All workers start together and share a sample's operations evenly.
func (t *Trial) Add(w Worker) { t.workers = append(t.workers, w) }

// Loop adds a worker that has only a loop.
func (t *Trial) Loop(loop func(n int)) { t.Add(Worker{Loop: loop}) }

// Around runs begin before each sample, and what begin returns after it. Neither is timed.
func (t *Trial) Around(begin func() (end func())) { t.arounds = append(t.arounds, begin) }

// Beside keeps calling step on an untimed goroutine during each sample.
func (t *Trial) Beside(step func()) {
	t.Around(func() func() {
		ctx, stop := context.WithCancel(t.ctx)
		running := make(chan struct{})
		wait := t.Go(func() {
			close(running)
			for ctx.Err() == nil {
				step()
			}
		})
		<-running
		return func() { stop(); wait() }
	})
}

// Go runs fn on a goroutine on which [Check] may be used. The result waits for it.
func (t *Trial) Go(fn func()) (wait func()) {
	var group sync.WaitGroup
	group.Go(func() { t.guard(fn) })
	return group.Wait
}

// Cleanup has Close call fn, the latest first.
func (t *Trial) Cleanup(fn func()) { t.cleanups = append(t.cleanups, fn) }

// Own has the trial's Close close c, and returns c.
func Own[C interface{ Close() error }](t *Trial, c C) C {
	t.Cleanup(func() { Check(c.Close()) })
	return c
}

// Checkpoint returns a function that runs, ahead of Close, the cleanups added from now on.
func (t *Trial) Checkpoint() (unwind func()) {
	keep := len(t.cleanups)
	return func() { t.unwind(keep) }
}

func (t *Trial) unwind(keep int) {
	for _, fn := range slices.Backward(t.cleanups[keep:]) {
		t.guard(fn)
	}
	t.cleanups = slices.Delete(t.cleanups, keep, len(t.cleanups))
}

// Close cleans up, and returns the trial's first failure.
func (t *Trial) Close() error {
	t.unwind(0)
	t.cancel(nil)
	return t.err()
}

// A failure is the panic by which Check leaves a workload.
type failure struct{ error }

// Check fails the trial and leaves the workload's code, unless err is nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is [Check] for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Expect fails the trial unless ok: a workload that did not do what its name says gives no figure.
func Expect(ok bool, otherwise string) {
	if !ok {
		panic(failure{errors.New(otherwise)})
	}
}

func (t *Trial) guard(fn func()) {
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case failure:
			t.Fail(reason.error)
		default:
			panic(reason)
		}
	}()
	fn()
}

// Fail fails the trial from any goroutine, and returns.
func (t *Trial) Fail(err error) {
	t.failure.Lock()
	defer t.failure.Unlock()
	if t.failure.err == nil {
		t.failure.err = err
		t.cancel(err)
	}
}

func (t *Trial) err() error {
	t.failure.Lock()
	defer t.failure.Unlock()
	return t.failure.err
}

// watch fails the trial if a sample of so many operations takes far too long.
func (t *Trial) watch(ops int) (stop func() bool) {
	limit := t.patience + time.Duration(10*t.pace*float64(ops))
	return time.AfterFunc(limit, func() { t.Fail(fmt.Errorf("stuck for %v", limit.Round(time.Millisecond))) }).Stop
}
