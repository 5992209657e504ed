package queuetest

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

var limitCases = []testCase{
	{"limit/events", plain, eventLimit},
	{"limit/events-under-a-race", goroutines, eventLimitRacing},
	{"limit/pending-marks", plain, pendingMarkLimit},
	{"limit/finished-marks-do-not-count", plain, finishedMarksDoNotCount},
}

func eventLimit(r *rig) {
	const limit = 100
	r.configure(pool.Config{Limits: pool.Limits{Events: limit}})
	s := r.stream()
	for range 2 {
		events := times(limit, func(int) pool.Event { return r.recorded(s, 0) })
		is("one event too many", errOf(r.device.NewEvent(0)), pool.ErrExhausted)
		equal("LiveEvents", r.device.Stats().LiveEvents, limit)
		for _, e := range events {
			r.wait(e)
			ok(e.Release())
		}
	}
}

// Events that one goroutine released must be there for another.
func eventLimitRacing(r *rig) {
	const limit = 64
	r.configure(pool.Config{Limits: pool.Limits{Events: limit}})
	for range r.size(10, 2000) {
		var granted atomic.Int64
		held := make([][]pool.Event, 4)
		r.together(len(held), func(i int) {
			e, err := r.device.NewEvent(0)
			for ; err == nil && granted.Inc() <= limit; e, err = r.device.NewEvent(0) {
				held[i] = append(held[i], e)
			}
			is("an event past the limit", err, pool.ErrExhausted)
		})
		equal("events granted", granted.Load(), limit)
		r.together(len(held), func(i int) {
			for _, e := range held[i] {
				ok(e.Release())
			}
		})
	}
}

func pendingMarkLimit(r *rig) {
	const limit = 32
	r.configure(pool.Config{Limits: pool.Limits{PendingMarks: limit}})
	s, e := r.stream(), r.event(pool.Timing)
	for range 2 {
		gate, sent := r.hold(s), 0
		var last pool.Mark
		err := e.Record(s)
		for ; err == nil && sent <= limit; err = e.Record(s) {
			sent, last = sent+1, must(e.Mark())
		}
		is("a marker past the limit", err, pool.ErrExhausted)
		require(sent >= limit-2 && sent <= limit, "a gate and %d records fit a limit of %d", sent, limit)
		equal("the mark of an event whose record was refused", must(e.Mark()), last)
		points := []point{e}
		lazy := s.LazyMark()
		if _, err := lazy.Query(); err == nil {
			points = append(points, lazy)
		} else { // where only the caller may submit, it is an exact mark
			is("a lazy mark past the limit", err, pool.ErrExhausted)
		}
		r.stuck(points...)
		gate.Open()
		r.wait(points...)
	}
	ok(r.device.Err())
}

func finishedMarksDoNotCount(r *rig) {
	r.configure(pool.Config{Limits: pool.Limits{PendingMarks: 16}})
	s := r.stream()
	for range 20 {
		for range 6 {
			r.stamp(s)
		}
		r.until(flag(s).Load) // they have finished, and nobody has asked
	}
}
