package queuetest

import (
	"fmt"
	"math/bits"

	"github.com/tidemark/tidemark/pool"
)

var flagCases = []testCase{
	{"flags/invalid-are-refused", plain, invalidFlagsAreRefused},
	{"flags/every-valid-set-keeps-order", plain, validFlagsKeepOrder},
	{"flags/weak-marker-does-not-serve-strong-request", plain, weakMarkerIsNotShared},
}

const (
	anyScope   = pool.ReleaseToDevice | pool.ReleaseToSystem | pool.NoFence
	knownFlags = anyScope | pool.Timing | pool.Blocking | pool.Interprocess | pool.External
)

var scopes = []pool.Flags{0, pool.ReleaseToSystem, pool.ReleaseToDevice, pool.NoFence}

func invalidFlagsAreRefused(r *rig) {
	s, e := r.stream(), r.event(0)
	var sets []pool.Flags
	for set := knownFlags; set != 0; set = (set - 1) & knownFlags {
		sets = append(sets, set)
	}
	for bit := range 32 {
		sets = append(sets, 1<<bit)
	}
	for _, call := range []struct {
		name  string
		takes pool.Flags
		try   func(pool.Flags) error
	}{
		{"NewEvent", knownFlags &^ pool.External, func(f pool.Flags) error { return errOf(r.device.NewEvent(f)) }},
		{"Mark", anyScope | pool.Blocking, func(f pool.Flags) error { return errOf(s.Mark(f)) }},
		{"Record", anyScope | pool.External, func(f pool.Flags) error { return e.Record(s, f) }},
		{"Block", pool.External, func(f pool.Flags) error { return e.Block(s, f) }},
	} {
		for _, f := range sets {
			const exclusive = pool.Interprocess | pool.Timing
			if f&^call.takes != 0 || bits.OnesCount32(uint32(f&anyScope)) > 1 || f&exclusive == exclusive {
				what := fmt.Sprintf("%s with %#x", call.name, uint32(f))
				r.addsNothing(what, func() { is(what, call.try(f), pool.ErrInvalidFlags) })
			}
		}
	}
	is("two scopes as two arguments", errOf(s.Mark(pool.NoFence, pool.ReleaseToDevice)), pool.ErrInvalidFlags)
	equal("the mark of an event whose records were refused", must(e.Mark()), pool.Mark{})
	equal("LiveEvents", r.device.Stats().LiveEvents, 1)
}

func validFlagsKeepOrder(r *rig) {
	producer, consumer, work := r.stream(), r.stream(), r.work()
	for i, scope := range scopes {
		gate := r.hold(producer)
		ok(work.Store(producer, i, 1))
		points := []point{must(producer.Mark(scope)), must(producer.Mark(scope, pool.Blocking))}
		for _, habit := range []pool.Flags{0, pool.Timing, pool.Blocking, pool.Timing | pool.Blocking} {
			for _, replaced := range scopes {
				e := r.event(scope | habit)
				ok(e.Record(producer, replaced))
				ok(e.Block(consumer))
				points = append(points, e)
			}
		}
		after := must(consumer.Mark(scope))
		r.stuck(append(points, after)...)
		gate.Open()
		r.wait(append(points, after)...)
		ok(producer.Sync(r.ctx))
		equal("the word written before Sync", work.Load(i), 1)
	}
}

func weakMarkerIsNotShared(r *rig) {
	value, work := uint64(0), r.work()
	for _, weak := range []pool.Flags{pool.NoFence, pool.ReleaseToDevice} {
		for _, strong := range []func(*pool.Stream){
			func(s *pool.Stream) { r.finished(s) },
			func(s *pool.Stream) { r.wait(s.LazyMark()) },
			func(s *pool.Stream) { r.wait(r.recorded(s, 0)) },
			func(s *pool.Stream) { ok(s.Sync(r.ctx)) },
		} {
			s := r.stream()                // a new one, on which nothing has released to the system
			if value++; r.NewWork != nil { // a host call would
				ok(work.Store(s, 0, value))
			}
			r.wait(must(s.Mark(weak)))
			before := r.device.Stats().Markers
			strong(s)
			require(r.device.Stats().Markers > before, "a marker with flags %#x served a system-scope request", uint32(weak))
			if r.NewWork != nil {
				equal("the word written before a system-scope mark", work.Load(0), value)
			}
			ok(s.Close())
		}
	}
}
