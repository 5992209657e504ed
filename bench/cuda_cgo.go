//go:build cgopeer

package bench

import (
	"github.com/tidemark/tidemark/bench/cgopeer"
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// bestCUDAEvents is the fastest way to call the driver that this build has.
func bestCUDAEvents(events cudaEvents) (cudaBinding, error) {
	c, err := cgopeer.Bind(events.context)
	peer := cgoEvents{events, c}
	return cudaBinding{"cgo", peer, peer.addCFloors}, err
}

// cgoEvents calls events through cgo. Streams and kernels stay as they are for tidemark.
type cgoEvents struct {
	cudaEvents
	c *cgopeer.Driver
}

func (e cgoEvents) create(flags pool.Flags) cuda.Event {
	return harness.Must(e.c.Create(cudaEventFlags(flags)))
}

func (e cgoEvents) poll(event cuda.Event, n int) (done bool) {
	for range n {
		done = harness.Must(e.c.Query(event))
	}
	return done
}

func (e cgoEvents) destroy(event cuda.Event)               { harness.Check(e.c.Destroy(event)) }
func (e cgoEvents) record(event cuda.Event, s cuda.Stream) { harness.Check(e.c.Record(event, s)) }
func (e cgoEvents) wait(event cuda.Event)                  { harness.Check(e.c.Synchronize(event)) }
func (e cgoEvents) block(s cuda.Stream, event cuda.Event)  { harness.Check(e.c.Wait(s, event)) }
func (e cgoEvents) elapsed(start, end cuda.Event)          { harness.Must(e.c.Elapsed(start, end)) }

const emptyKernel = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry empty()\n{\nret;\n}\n"

// addCFloors adds the same driver calls from a loop in C, launches included.
func (e cgoEvents) addCFloors(c *catalog) {
	for _, g := range c.goroutines(1, 4, 12) {
		c.attach(rowsOf(g, "QueryDone"), e.fromC("peer-c", g, cgopeer.Query))
		c.attach(rowsOf(g, "Allocator"), e.fromC("floor-c-launch", g, cgopeer.Launch))
		c.attach(rowsOf(g, "Allocator"), e.fromC("floor-c-write", g, cgopeer.Launch|cgopeer.Write))
	}
	c.attach(under("Wake/kernel=empty"), e.fromC("floor-c", 1, cgopeer.Launch|cgopeer.Record|cgopeer.Synchronize))
	c.attach(under("PingPong/kernel=empty"), e.fromC("floor-c", 1, cgopeer.Launch|cgopeer.Record|cgopeer.Pass))
}

func (e cgoEvents) fromC(name string, goroutines int, steps cgopeer.Steps) []harness.Variant {
	return plain(name, func(t *harness.Trial) {
		module := harness.Must(e.context.LoadModule(emptyKernel))
		t.Cleanup(func() { harness.Check(e.context.UnloadModule(module)) })
		empty := harness.Must(e.context.Function(module, "empty"))
		for range goroutines {
			turn := cgopeer.Turn{Steps: steps, Kernel: empty, Stream: e.newStream(t), Event: e.create(0)}
			t.Cleanup(func() { e.destroy(turn.Event) })
			if steps&cgopeer.Write != 0 {
				turn.Word = e.mapWord(t, turn.Stream).Address(0)
			}
			if steps&cgopeer.Pass != 0 {
				turn.Other = e.newStream(t)
			}
			e.record(turn.Event, turn.Stream)
			e.wait(turn.Event)
			t.Add(harness.Worker{
				Loop:  func(n int) { harness.Check(e.c.Repeat(turn, n)) },
				Drain: func() { e.sync(turn.Stream) },
			})
		}
	})
}
