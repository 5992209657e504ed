package bench

import (
	"runtime"
	"time"

	"github.com/loov/hrtime"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/bench/locked"
	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/cpu"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

func init() { platforms["cpu"] = cpuPlatform }

func cpuPlatform(info pool.Info, _ int) (*platform, error) { //nolint:unparam // other vendors can fail
	return &platform{
		info:   info,
		driver: "none, peer is the locked design",
		launcher: func(_ *harness.Trial, s *pool.Stream, k kernel) func() {
			run := hostKernel(k)
			return func() { harness.Check(s.Call(run)) }
		},
		peer:   lockedPeer(lockedOnCPU),
		extend: func(c *catalog) { c.attachPacketFloor(countedOnCPU) },
	}, nil
}

// hostKernel spins for a short kernel. For a long one it sleeps, so that the process's CPU time is the waiter's.
func hostKernel(k kernel) func() {
	switch {
	case k.elements > 0:
		x, y := make([]float32, k.elements), make([]float32, k.elements)
		return func() {
			for i := range y {
				y[i] += 0.5 * x[i]
			}
		}
	case k.length >= time.Millisecond:
		return func() { time.Sleep(k.length) }
	case k.length > 0:
		return func() {
			for end := hrtime.Now() + k.length; hrtime.Now() < end; {
				continue
			}
		}
	}
	return func() {}
}

// newProcessor returns a ring like one of the cpu device's, which lives as long as the trial.
func newProcessor(t *harness.Trial, agent *cpu.Agent, interrupt func()) *cpu.Queue {
	processor := agent.NewQueue(harness.Must(queue.AQLDepth(pool.QueueConfig{})),
		cpu.Handlers{Run: func(call func()) { call() }, Interrupt: interrupt, Fault: t.Fail})
	t.Cleanup(func() { <-processor.Stop() })
	return processor
}

// countedOnCPU sends an empty kernel that lowers a count, and loads the count.
func countedOnCPU(t *harness.Trial) harness.Worker {
	agent := cpu.NewAgent()
	processor, count := newProcessor(t, agent, func() {}), harness.Must(agent.NewSignal(0, false))
	packets, run := processor.Packets(), hostKernel(kernel{})
	size, dispatch := uint64(len(packets)), aql.Packet{Header: aql.AgentDispatch | aql.Barrier, Completion: count.Handle()}
	finished := func() uint64 { return uint64(-count.Value()) }
	return harness.Worker{
		Loop: func(n int) {
			for seen := finished(); n > 0; seen = finished() {
				if place := processor.WriteIndex(); place >= seen+size {
					runtime.Gosched()
				} else if processor.Advance(place, place+1) {
					processor.SetCall(place, run)
					packets[place&(size-1)].Publish(&dispatch)
					processor.Ring(place, place+1)
					n--
				}
			}
		},
		Drain: func() {
			for sent := processor.WriteIndex(); finished() < sent; {
				runtime.Gosched()
			}
		},
	}
}

func lockedOnCPU(t *harness.Trial) func() lockedStream {
	agent := cpu.NewAgent()
	signals := locked.NewSignals(func(timed bool) (locked.Signal, error) { return agent.NewSignal(1, timed) })
	return func() lockedStream {
		alarm := locked.NewAlarm()
		processor := newProcessor(t, agent, alarm.Ring)
		s := locked.NewStream(signals, processor, alarm)
		return lockedStream{s, func(k kernel) func() {
			run := hostKernel(k)
			attach := func(index uint64) { processor.SetCall(index, run) }
			return func() { s.Dispatch(aql.Packet{Header: aql.AgentDispatch}, attach) }
		}}
	}
}
