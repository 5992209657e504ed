package queuetest

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/pool"
)

// moment is how long a case gives something to happen that must not. A slow
// machine makes such a check weaker, never wrong.
const moment = 2 * time.Millisecond

// A point is a mark or an event.
type point interface {
	Query() (bool, error)
	Wait(context.Context) error
}

func require(holds bool, format string, args ...any) {
	if !holds {
		failf(format, args...)
	}
}

func ok(err error) {
	if err != nil {
		failf("unexpected error: %v", err)
	}
}

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](what string, got, want T) {
	if got != want {
		failf("%s: got %v, want %v", what, got, want)
	}
}

// is checks that err matches every one of want.
func is(what string, err error, want ...error) {
	for _, target := range want {
		if !errors.Is(err, target) {
			failf("%s: got error %v, want one that matches %q", what, err, target)
		}
	}
}

// done checks that one query of each point says done.
func done(points ...point) {
	for i, p := range points {
		require(must(p.Query()), "point %d of %d is pending, but must be done", i+1, len(points))
	}
}

// pending checks that one query of each point says pending.
func pending(points ...point) {
	for i, p := range points {
		require(!must(p.Query()), "early completion: point %d of %d is done, but must be pending", i+1, len(points))
	}
}

// stuck checks that the points are still pending after a short wait.
func (r *rig) stuck(points ...point) {
	pending(points...)
	is("a wait for work that cannot finish", r.waitBriefly(points[0].Wait), context.DeadlineExceeded)
	pending(points...)
}

func (r *rig) waitBriefly(wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.ctx, moment)
	defer cancel()
	return wait(ctx)
}

// wait waits for each point, and checks that a query then agrees.
func (r *rig) wait(points ...point) {
	for _, p := range points {
		ok(p.Wait(r.ctx))
		done(p)
	}
}

// poll queries p until it is done, and does nothing else.
func (r *rig) poll(p point) { r.until(func() bool { return must(p.Query()) }) }

// fails checks that waiting for each point, and then querying it, gives the errors.
func (r *rig) fails(want []error, points ...point) {
	for _, p := range points {
		is("Wait", p.Wait(r.ctx), want...)
		finished, err := p.Query()
		is("Query", err, want...)
		require(!finished, "Query says done and failed at once")
	}
}

// until yields at first, and then sleeps, so that it cannot starve a device that runs on the same cores.
func (r *rig) until(holds func() bool) {
	for tries := 1; !holds(); tries++ {
		ok(r.ctx.Err())
		if tries%256 == 0 {
			time.Sleep(50 * time.Microsecond)
		} else {
			runtime.Gosched()
		}
	}
}

// settles checks that a level falls to a bound within seconds.
func (r *rig) settles(what string, bound int64, level func() int64) {
	for began := time.Now(); level() > bound; time.Sleep(moment) {
		ok(r.ctx.Err())
		require(time.Since(began) < 15*time.Second, "%s: still %d after 15 s, want at most %d", what, level(), bound)
	}
}

// atBest checks a bound on a measurement that a busy machine may spoil, but not every time.
func atBest[T ~int64 | ~float64](what string, bound T, measure func() T) {
	var seen []T
	for range 5 {
		value := measure()
		if value <= bound {
			return
		}
		seen = append(seen, value)
	}
	failf("%s: got %v, want at most %v", what, seen, bound)
}

func receive[T any](r *rig, ch <-chan T) (value T) {
	select {
	case value = <-ch:
	case <-r.ctx.Done():
	}
	ok(r.ctx.Err())
	return value
}

// silent checks that nothing arrives on ch for a moment.
func silent[T any](what string, ch <-chan T) {
	select {
	case <-ch:
		failf("%s, but must not yet", what)
	case <-time.After(moment):
	}
}

// addsNothing checks that fn sends no marker.
func (r *rig) addsNothing(what string, fn func()) {
	before := r.device.Stats().Markers
	fn()
	equal("markers sent by "+what, r.device.Stats().Markers-before, 0)
}

func expired() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// refuses checks that every kind of submission to s gives the errors. e is an event of its device.
func (r *rig) refuses(want []error, s *pool.Stream, e pool.Event) {
	is("Mark", errOf(s.Mark()), want...)
	is("Record", e.Record(s), want...)
	if err := errOf(s.Hold()); !errors.Is(err, errors.ErrUnsupported) {
		is("Hold", err, want...)
	}
	is("Call", s.Call(r.guard(func() { failf("a refused call ran") })), want...)
	r.fails(want, s.LazyMark())
}
