package bench

import (
	"errors"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// addFeatures adds the rows for graphs and for other libraries' events.
func (e cudaEvents) addFeatures(c *catalog) {
	c.add("Capture", c.versus(usage{via: viaEvent}, e.capture))
	c.add("Replay", c.versus(usage{via: viaEvent}, e.replay))
	c.add("QueryBorrowed", c.alone(e.queryBorrowed), on("peer", c.peer, queryDone(1)))
	c.add("NativeEvent", c.alone(lendNative))
	c.add("DefaultStream/stream=legacy", c.alone(e.onDefaultStream(cuda.LegacyStream)), on("peer", c.peer, wake(kernel{}, 0)))
	c.add("DefaultStream/stream=perthread", c.alone(e.onDefaultStream(cuda.PerThreadStream)), on("peer", c.peer, wake(kernel{}, 0)))
}

func nativeStream(s stream) cuda.Stream {
	if ours, ok := s.(ourStream); ok {
		return cuda.Stream(ours.Native())
	}
	return s.(*peerStream[cuda.Event, cuda.Stream]).native
}

// capture captures a graph that forks to a second stream and joins, and destroys it.
func (e cudaEvents) capture(t *harness.Trial, l layer) {
	s := l.newStream()
	origin, forkAndJoin := nativeStream(s), rally(s, l.newStream(), kernel{}).Loop
	t.Loop(each(func() {
		harness.Check(e.context.BeginCapture(origin, cuda.CaptureRelaxed))
		forkAndJoin(1)
		harness.Check(e.context.DestroyGraph(harness.Must(e.context.EndCapture(origin))))
	}))
}

// replay launches a graph of a kernel and an external record, and waits for that event.
func (e cudaEvents) replay(t *harness.Trial, l layer) {
	s := l.newStream()
	native, launch, p := nativeStream(s), s.launcher(kernel{}), finished(s, 0)
	graph := harness.Must(e.context.Capture(native, cuda.CaptureRelaxed, func() error {
		launch()
		if ours, ok := p.(*eventPoint); ok {
			return ours.event.Record(ours.stream, pool.External)
		}
		return e.context.RecordExternal(p.(*peerPoint[cuda.Event, cuda.Stream]).event, native)
	}))
	t.Cleanup(func() { harness.Check(e.context.DestroyGraphExec(graph)) })
	t.Loop(each(func() {
		harness.Check(e.context.LaunchGraph(graph, native))
		p.wait(1)
	}))
}

// queryBorrowed queries another library's finished event.
func (e cudaEvents) queryBorrowed(t *harness.Trial, l *ourLayer) {
	native := e.create(0)
	t.Cleanup(func() { e.destroy(native) })
	e.record(native, e.newStream(t))
	e.wait(native)
	p := &eventPoint{event: harness.Must(l.device.BorrowEvent(uintptr(native))), acquired: true}
	t.Cleanup(p.release)
	t.Loop(func(n int) { harness.Expect(p.poll(n), "a finished event is pending") })
}

func lendNative(t *harness.Trial, l *ourLayer) {
	event := l.finishedEvent(l.openStream(), pool.Timing)
	t.Loop(func(n int) {
		for range n {
			_, release, err := event.Native()
			harness.Check(err)
			release()
		}
	})
}

// onDefaultStream launches, marks and waits on a default stream. Such a stream belongs to
// a thread and its context, so each sample borrows it anew. The peer uses a plain stream.
func (e cudaEvents) onDefaultStream(native cuda.Stream) feature {
	return func(t *harness.Trial, l *ourLayer) {
		var s *pool.Stream
		launch := e.launcher(t, native, kernel{})
		t.Add(harness.Worker{
			Around: func() func() {
				scope := harness.Must(e.context.Enter())
				s = harness.Must(l.device.BorrowStream(uintptr(native)))
				return func() { harness.Check(errors.Join(s.Close(), scope.Leave())) }
			},
			Loop: each(func() {
				launch()
				harness.Check(harness.Must(s.Mark()).Wait(t.Context()))
			}),
		})
	}
}
