package queuetest

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

var markCases = []testCase{
	{"mark/zero-is-done", plain, zeroMarkIsDone},
	{"mark/is-exactly-here", plain, markIsExactlyHere},
	{"mark/follows-gates-one-by-one", plain, marksFollowGates},
	{"mark/done-shows-earlier-writes", plain, doneShowsWrites},
	{"mark/done-implies-earlier-marks", plain, doneImpliesEarlier},
	{"mark/is-a-value", plain, markIsAValue},
	{"mark/stays-done-through-reuse", plain, markStaysDone},
	{"mark/done-after-vendor-synchronize", plain, func(r *rig) { doneAfterSynchronize(r, 0) }},
	{"mark/done-after-vendor-synchronize-beside-pollers", goroutines, func(r *rig) { doneAfterSynchronize(r, 2) }},
	{"mark/racing-marks-keep-queue-order", goroutines, racingMarksKeepOrder},
}

func zeroMarkIsDone(r *rig) {
	var zero pool.Mark
	done(zero)
	ok(zero.Wait(expired()))
	receive(r, zero.Done())
	equal("Stream", zero.Stream(), nil)
	equal("Seq", zero.Seq(), 0)
}

func markIsExactlyHere(r *rig) {
	s := r.stream()
	for _, finish := range []func(point){r.poll, func(p point) { r.wait(p) }} {
		ran, before := flag(s), must(s.Mark())
		gate, after := r.held(s)
		finish(before)
		require(ran.Load(), "early completion: the mark is done before the call ahead of it ran")
		r.stuck(after)
		gate.Open()
		finish(after)
	}
}

func marksFollowGates(r *rig) {
	s := r.stream()
	gates, marks := make([]pool.Gate, 8), make([]point, 8)
	for i := range gates {
		gates[i], marks[i] = r.held(s)
	}
	gates[len(gates)-1].Open() // out of turn: it lets nothing through
	r.stuck(marks...)
	for i, gate := range gates[:len(gates)-2] {
		gate.Open()
		r.wait(marks[i])
		pending(marks[i+1:]...)
	}
	gates[len(gates)-2].Open()
	r.wait(marks...)
}

// everyKind has one way to take each kind of point.
func (r *rig) everyKind() []func(*pool.Stream) point {
	untimed, timed := r.event(0), r.event(pool.Timing)
	return []func(*pool.Stream) point{
		func(s *pool.Stream) point { return must(s.Mark()) },
		func(s *pool.Stream) point { return s.LazyMark() },
		func(s *pool.Stream) point { ok(untimed.Record(s)); return must(untimed.Mark()) },
		func(s *pool.Stream) point { return must(s.Mark(pool.Blocking)) },
		func(s *pool.Stream) point { ok(timed.Record(s)); return must(timed.Mark()) },
	}
}

func doneShowsWrites(r *rig) {
	s, work, kinds := r.stream(), r.work(), r.everyKind()
	for i := range r.size(40, 20_000) {
		value := uint64(i + 1)
		ok(work.Store(s, 0, value))
		if p := kinds[i%len(kinds)](s); i%2 == 0 {
			r.poll(p)
		} else {
			r.wait(p)
		}
		equal("the word written before a mark that is done", work.Load(0), value)
	}
}

func doneImpliesEarlier(r *rig) {
	s, work, kinds := r.stream(), r.work(), r.everyKind()
	for round := range 2 * len(kinds) {
		points := times(6+round, func(i int) point {
			if i%4 == 0 {
				ok(work.Store(s, 0, 1))
			}
			return kinds[i%len(kinds)](s)
		})
		if last := points[len(points)-1]; round < len(kinds) {
			r.poll(last)
		} else {
			ok(last.Wait(r.ctx))
		}
		done(points...)
	}
}

func markIsAValue(r *rig) {
	s, other := r.stream(), r.stream()
	var seq uint64
	for _, take := range append(r.everyKind(), r.everyKind()...) {
		m := take(s).(pool.Mark)
		equal("Stream", m.Stream(), s)
		require(m.Seq() >= seq, "Seq fell from %d to %d", seq, m.Seq())
		seq = m.Seq()
	}
	first := r.finished(s)
	_, second := r.held(s)
	marks := map[pool.Mark]bool{{}: true, first: true, second: true, must(other.Mark()): true}
	equal("distinct marks", len(marks), 4)
	require(marks[first] && second.Seq() > first.Seq(), "marks on either side of a gate are not told apart")
}

func markStaysDone(r *rig) {
	s := r.stream(pool.WithDepth(64))
	old := times(16, func(int) point { return r.stamp(s) })
	r.wait(old...)
	for range r.size(8, 1000) {
		gate := r.hold(s)
		fresh := times(16, func(int) point { return r.stamp(s) })
		done(old...)
		pending(fresh...)
		gate.Open()
		r.wait(fresh...)
	}
}

func doneAfterSynchronize(r *rig, pollers int) {
	synchronize := r.synchronizer()
	s, work, e := r.stream(), r.work(), r.event(pool.Timing)
	var latest atomic.Pointer[pool.Mark]
	latest.Store(new(pool.Mark))
	defer r.meanwhile(pollers, func() { must(latest.Load().Query()) })()
	for i := range r.size(60, 20_000) {
		marks := times(1+i%9, func(j int) point {
			if j == 0 {
				ok(work.Store(s, 0, 1))
			}
			m := must(s.Mark())
			latest.Store(&m)
			return m
		})
		if i%3 == 0 {
			ok(e.Record(s))
		}
		ok(synchronize(s))
		if i%2 == 0 {
			ok(marks[len(marks)-1].Wait(expired()))
		}
		done(append(marks, e)...)
	}
}

func racingMarksKeepOrder(r *rig) {
	s := r.stream(pool.WithDepth(16))
	r.together(4, func(int) {
		var calls atomic.Int64
		var last pool.Mark
		for i := range int64(r.size(25, 20_000)) {
			ok(s.Call(func() { calls.Inc() }))
			for _, m := range []pool.Mark{r.stamp(s), must(s.Mark()), s.LazyMark()} {
				require(m.Seq() >= last.Seq(), "Seq fell from %d to %d", last.Seq(), m.Seq())
				if must(m.Query()) {
					equal("calls that ran before a mark that is done", calls.Load(), i+1)
				}
				last = m
			}
			if i%8 == 0 {
				r.wait(last)
				equal("calls that ran before a wait returned", calls.Load(), i+1)
			}
		}
	})
}
