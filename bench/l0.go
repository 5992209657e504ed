package bench

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

func init() { platforms["l0"] = l0Platform }

// l0Platform has the rows that need no kernel. Its peers are the two pools of
// LLVM's offload runtime: a mutex over counter-based events, and a mutex over
// ordinary events that it resets.
func l0Platform(info pool.Info, index int) (*platform, error) {
	if !slices.Contains(info.Variants, "counter-pool") {
		return nil, pool.Unsupported("a peer with counter-based events", info.Name)
	}
	driver, device, err := queue.L0Handles(index)
	if err != nil {
		return nil, err
	}
	version, versionErr := driver.Version()
	group, groupErr := device.ComputeGroup()
	if err := errors.Join(versionErr, groupErr); err != nil {
		return nil, err
	}
	context, err := driver.NewContext()
	if err != nil {
		return nil, err
	}
	peer := func(resets bool) opener {
		return pooledPeer(func(*harness.Trial) eventAPI[l0.Event, l0.List] {
			return &l0Events{context: context, device: device, group: group, resets: resets, pools: map[l0.Event]l0.EventPool{}}
		})
	}
	// The three generations differ only in how events are made, and a synchronous list has no gates.
	info.Variants = slices.DeleteFunc(slices.Clone(info.Variants), func(variant string) bool {
		return !slices.Contains([]string{"default", "events", "word"}, variant)
	})
	return &platform{
		info:     info,
		driver:   fmt.Sprintf("Level Zero %v, peer called through purego", version),
		launcher: func(_ *harness.Trial, s *pool.Stream, _ kernel) func() { return l0Launcher(l0.List(s.Native())) },
		peer:     peer(false),
		extend:   func(c *catalog) { c.addL0Cycles(peer(true)) },
		only: func(row string) bool {
			return slices.Contains([]string{"QueryDone", "QueryPending", "AcquireRelease", "LazyMark", "Cycle"}, familyOf(row))
		},
		close: context.Destroy,
	}, nil
}

// addL0Cycles adds rows whose operation records a batch of events, queries each
// until it is done, and releases them. Their "floor" is the one append that a record needs.
func (c *catalog) addL0Cycles(resetting opener) {
	for _, batch := range []int{1, 256} {
		work := l0Cycle(batch)
		c.add(fmt.Sprint("Cycle/batch=", batch), c.versus(usage{via: viaEvent}, work), on("peer-reset", resetting, work),
			on("default-mark", c.tidemark("default", usage{}), work),
			on("default-lazy", c.tidemark("default", usage{via: viaLazyMark}), work),
			on("floor", c.peer, func(t *harness.Trial, l layer) {
				l0Instantly(t)
				s := l.newStream()
				p := s.newPoint(0)
				t.Add(harness.Worker{Loop: func(n int) { p.record(n * batch) }, Drain: s.sync})
			}))
	}
}

func l0Cycle(batch int) workload {
	return func(t *harness.Trial, l layer) {
		l0Instantly(t)
		s, points := l.newStream(), make([]point, batch)
		for i := range points {
			points[i] = s.newPoint(0)
		}
		t.Loop(func(n int) {
			for range n {
				for _, p := range points {
					p.record(1)
				}
				for _, p := range points {
					for !p.poll(1) {
						harness.Check(t.Context().Err())
					}
					p.release()
				}
			}
		})
	}
}

// l0Instantly has a stand-in driver finish each command inside its append, so that only the host's work is timed.
func l0Instantly(t *harness.Trial) {
	if standIn, err := control.Load(); err == nil {
		t.Around(standIn.Instant)
	}
}

// l0Launcher appends a barrier in place of a kernel.
func l0Launcher(list l0.List) func() { return func() { harness.Check(list.Barrier(0)) } }

// l0Events is Level Zero's own untimed events.
type l0Events struct {
	context l0.Context
	device  l0.Device
	group   uint32
	resets  bool // the events are ordinary, and each record needs one that has finished

	mu    sync.Mutex
	pools map[l0.Event]l0.EventPool
}

func (e *l0Events) newStream(t *harness.Trial) l0.List {
	list := harness.Must(e.context.NewList(e.device, l0.ListOptions{Group: e.group, Flags: l0.InOrder, Mode: l0.Asynchronous}))
	t.Cleanup(func() {
		e.sync(list)
		harness.Check(list.Destroy())
	})
	return list
}

func (e *l0Events) launcher(_ *harness.Trial, list l0.List, _ kernel) func() { return l0Launcher(list) }

func (e *l0Events) holder(t *harness.Trial, list l0.List) func() func() {
	gate := e.newEvent(e.context.NewEventPool)
	t.Cleanup(func() {
		e.sync(list)
		e.destroy(gate)
	})
	return func() func() {
		e.sync(list)
		harness.Check(errors.Join(gate.Reset(), list.Wait(gate)))
		return func() { harness.Check(gate.Signal()) }
	}
}

func (e *l0Events) sync(list l0.List) {
	harness.Expect(harness.Must(list.Synchronize(time.Minute)), "a list did not drain")
}

func (e *l0Events) create(pool.Flags) l0.Event {
	if e.resets {
		return e.newEvent(e.context.NewEventPool)
	}
	return e.newEvent(e.context.NewCounterPool)
}

// newEvent gives the event a native pool of its own, since no row times creation.
func (e *l0Events) newEvent(newPool func(l0.Device, int) (l0.EventPool, error)) l0.Event {
	native := harness.Must(newPool(e.device, 1))
	event := harness.Must(native.NewEvent(0, l0.EventOptions{Signal: l0.ScopeHost}))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pools[event] = native
	return event
}

func (e *l0Events) destroy(event l0.Event) {
	harness.Check(errors.Join(event.Destroy(), e.pools[event].Destroy()))
}

func (e *l0Events) record(event l0.Event, list l0.List) {
	if e.resets {
		harness.Check(event.Reset())
	}
	harness.Check(list.Signal(event))
}

func (e *l0Events) poll(event l0.Event, n int) (done bool) {
	for range n {
		done = harness.Must(event.Query())
	}
	return done
}

func (e *l0Events) wait(event l0.Event) {
	harness.Expect(harness.Must(event.Synchronize(time.Minute)), "an event did not finish")
}

func (e *l0Events) block(list l0.List, event l0.Event) { harness.Check(list.Wait(event)) }

func (e *l0Events) elapsed(_, _ l0.Event) { harness.Check(errors.ErrUnsupported) }
