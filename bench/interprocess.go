package bench

import (
	"runtime"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// addInterprocess adds rows whose importer is in the exporter's process. It goes through the same
// shared memory as any other. CUDA's own events refuse such an import, so these rows have no peer.
func (c *catalog) addInterprocess() {
	if runtime.GOOS != "linux" {
		return
	}
	c.add("Interprocess/processes=1/op=wake", c.alone(wakeImporter),
		on("floor-local", c.tidemark("default", usage{via: viaEvent}), wake(kernel{}, 0)))
	c.add("Interprocess/processes=1/op=query", c.alone(queryImported), loadFloor(1))
	c.add("Interprocess/processes=1/op=import", c.alone(importAndRelease))
}

// exported returns a finished event of a new stream, and its handle.
func (l *ourLayer) exported() (*pool.Stream, pool.Event, []byte) {
	s := l.openStream()
	event := l.finishedEvent(s, pool.Interprocess)
	return s, event, harness.Must(event.Export())
}

func wakeImporter(t *harness.Trial, l *ourLayer) {
	s, event, handle := l.exported()
	launch, imported := l.launcher(t, s, kernel{}), harness.Must(l.device.ImportEvent(handle))
	t.Loop(each(func() {
		launch()
		harness.Check(event.Record(s))
		harness.Check(imported.Wait(t.Context()))
	}))
}

func queryImported(t *harness.Trial, l *ourLayer) {
	_, _, handle := l.exported()
	p := &eventPoint{event: harness.Must(l.device.ImportEvent(handle))}
	t.Loop(func(n int) { harness.Expect(p.poll(n), "a finished event is pending") })
}

func importAndRelease(t *harness.Trial, l *ourLayer) {
	_, _, handle := l.exported()
	t.Loop(each(func() { harness.Check(harness.Must(l.device.ImportEvent(handle)).Release()) }))
}
