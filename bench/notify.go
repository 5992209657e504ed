package bench

import (
	"runtime"
	"slices"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// notified launches, marks, and waits in one of Go's ways.
func notified(newWait func() func(pool.Mark)) feature {
	return func(t *harness.Trial, l *ourLayer) {
		_, mark := l.marker()
		wait := newWait()
		t.Loop(each(func() { wait(mark()) }))
	}
}

func byChannel() func(pool.Mark) { return func(m pool.Mark) { <-m.Done() } }

func byCallback() func(pool.Mark) {
	result := make(chan error, 1)
	deliver := func(err error) { result <- err }
	return func(m pool.Mark) {
		m.AfterFunc(deliver)
		harness.Check(<-result)
	}
}

// notifiedByGoroutine is how a peer tells of an event: a goroutine waits for it.
func notifiedByGoroutine(t *harness.Trial, l layer) {
	s := l.newStream()
	launch, p := s.launcher(kernel{}), s.newPoint(0)
	wait := func() { p.wait(1) }
	t.Loop(each(func() {
		launch()
		p.record(1)
		t.Go(wait)()
	}))
}

// waitMany launches and marks on several streams, and waits for all of the marks or for any.
func waitMany(streams int, all bool) feature {
	return func(t *harness.Trial, l *ourLayer) {
		markers, marks := make([]func() pool.Mark, streams), make([]pool.Mark, streams)
		for i := range markers {
			_, markers[i] = l.marker()
		}
		drain := func() { harness.Check(pool.WaitAll(t.Context(), marks...)) }
		t.Add(harness.Worker{Drain: drain, Loop: each(func() {
			for i, mark := range markers {
				marks[i] = mark()
			}
			if all {
				drain()
			} else {
				harness.Must(pool.WaitAny(t.Context(), marks...))
			}
		})})
	}
}

// waitEach is waitMany for a peer, which waits for one event after another, or polls them all.
func waitEach(streams int, all bool) workload {
	return func(t *harness.Trial, l layer) {
		submits, points := make([]func(int), streams), make([]point, streams)
		for i := range points {
			s := l.newStream()
			points[i] = s.newPoint(0)
			submits[i] = launchAndRecord(s, s.launcher(kernel{}), points[i]).Loop
		}
		drain := func() {
			for _, p := range points {
				p.wait(1)
			}
		}
		t.Add(harness.Worker{Drain: drain, Loop: each(func() {
			for _, submit := range submits {
				submit(1)
			}
			if all {
				drain()
				return
			}
			for !slices.ContainsFunc(points, func(p point) bool { return p.poll(1) }) {
				runtime.Gosched()
			}
		})})
	}
}
