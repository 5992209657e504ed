package queuetest

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

// Deadlines only tell a hang from a slow machine.
var (
	quickDeadline   = 30 * time.Second
	longDeadline    = 5 * time.Minute
	cleanupDeadline = 15 * time.Second
)

// A rig is one run of one case.
type rig struct {
	Target
	Options
	needs    needs
	device   *pool.Device
	ctx      context.Context // ends with the first verdict, which the deadline also gives
	cancel   context.CancelFunc
	active   sync.WaitGroup // the case's goroutines
	verdicts verdicts

	mu       sync.Mutex
	cleanups [stages][]func()
}

// Cleaning up goes in stages, since freeing anything may wait for a shut gate.
type stage int

const (
	unblocking stage = iota
	closingStreams
	freeingNative
	closingDevices
	stages
)

// A verdict ends a case: failf and skipf panic with one, and catch recovers it.
type verdict struct {
	outcome Outcome
	detail  string
}

// verdicts keeps the first, since later ones may only follow from it.
type verdicts struct{ kept atomic.Pointer[verdict] }

func (v *verdicts) add(next verdict) { v.kept.CompareAndSwap(nil, &next) }
func (v *verdicts) first() verdict   { return *cmp.Or(v.kept.Load(), &verdict{}) }

func failf(format string, args ...any) {
	panic(verdict{Failed, fmt.Sprintf(format, args...) + "\n\tat " + callers()})
}

func skipf(format string, args ...any) { panic(verdict{Skipped, fmt.Sprintf(format, args...)}) }

// callers lists the lines of the suite that led to a failure, innermost first.
func callers() string {
	var counters [32]uintptr
	var lines []string
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		file := path.Base(frame.File)
		if strings.Contains(frame.Function, "/queuetest.") && file != "runner.go" && file != "expect.go" && file != "rig.go" {
			lines = append(lines, fmt.Sprintf("%s:%d", file, frame.Line))
		}
	}
	return cmp.Or(strings.Join(lines, ", "), "opening or cleaning up")
}

func (c testCase) check(ctx context.Context, target Target, options Options) Result {
	for prefix, reason := range target.Waive {
		if strings.HasPrefix(c.name, prefix) {
			return Result{Name: c.name, Outcome: Skipped, Detail: "waived: " + reason}
		}
	}
	began, deadline := time.Now(), quickDeadline
	if options.Long {
		deadline = longDeadline
	}
	r := &rig{Target: target, Options: options, needs: c.needs}
	r.ctx, r.cancel = context.WithCancel(ctx)
	defer r.cancel()

	r.active.Go(r.guard(func() {
		if r.Borrowed && c.needs&ownStreams != 0 {
			skipf("it is about streams that the device owns")
		}
		r.configure(pool.Config{})
		c.run(r)
	}))
	ended := closeAfter(r.active.Wait)
	select {
	case <-ended:
	case <-r.ctx.Done():
	case <-time.After(deadline):
		r.conclude(hang("the case", deadline))
	}
	var cleanup verdicts
	select {
	case <-closeAfter(func() { r.cleanUp(ended, &cleanup) }):
	case <-time.After(cleanupDeadline):
		cleanup.add(hang("cleaning up", cleanupDeadline))
	}

	v := r.verdicts.first()
	if late := cleanup.first(); v.outcome != Failed && late.outcome == Failed {
		v = late
	}
	return Result{c.name, v.outcome, v.detail, time.Since(began)}
}

func closeAfter(fn func()) <-chan struct{} {
	done := make(chan struct{})
	go func() { fn(); close(done) }()
	return done
}

func hang(what string, deadline time.Duration) verdict {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder takes every write
	return verdict{Failed, fmt.Sprintf("%s did not end within %v\n%s", what, deadline, &stacks)}
}

func (r *rig) conclude(v verdict) {
	r.verdicts.add(v)
	r.cancel()
}

// guard wraps whatever may fail or skip: each goroutine of a case, and its callbacks.
func (r *rig) guard(fn func()) func() { return func() { catch(fn, r.conclude) } }

func catch(fn func(), report func(verdict)) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case verdict:
			report(v)
		default:
			report(verdict{Failed, fmt.Sprintf("panic: %v\n%s", v, debug.Stack())})
		}
	}()
	fn()
}

func (r *rig) atEnd(when stage, fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups[when] = append(r.cleanups[when], fn)
}

func (r *rig) cleanUp(ended <-chan struct{}, found *verdicts) {
	r.runStage(unblocking, found)
	<-ended
	for when := range stages { // unblocking again, for gates shut meanwhile
		r.runStage(when, found)
	}
}

func (r *rig) runStage(when stage, found *verdicts) {
	r.mu.Lock()
	list := r.cleanups[when]
	r.cleanups[when] = nil
	r.mu.Unlock()
	for _, fn := range slices.Backward(list) {
		catch(fn, found.add)
	}
}
