package queue_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// An l0Tour uses everything once. It goes on after an error, and keeps them all.
type l0Tour struct {
	t    *testing.T
	err  error
	lost bool
}

func (r *l0Tour) ok(err error) bool {
	r.err = errors.Join(r.err, err)
	return err == nil
}

func (r *l0Tour) run(index int, variant string) {
	d, err := l0OpenNamed(fmt.Sprint("l0:", index), queue.Config{Variant: variant}, pool.Config{})
	if !r.ok(err) {
		return
	}
	a, errA := d.NewStream()
	b, errB := d.NewStream()
	if r.ok(errors.Join(errA, errB)) {
		r.use(a, b)
		if borrowed, err := d.BorrowStream(b.Native()); r.ok(err) {
			r.ok(errors.Join(borrowed.Sync(r.t.Context()), borrowed.Close()))
		}
	}
	r.ok(d.Close())
	r.lost = !r.ok(d.Err())
}

func (r *l0Tour) use(a, b *pool.Stream) {
	timed := l0Get(a.Device().NewEvent(pool.Timing))(r.t)
	gate, err := a.Hold()
	held := r.ok(err)
	r.ok(timed.Record(a))
	r.ok(timed.Block(b))
	mark, err := a.Mark()
	if r.ok(err) {
		if done, _ := mark.Query(); done && held {
			r.t.Error("a mark behind a shut gate is done")
		}
	}
	r.ok(b.Call(func() {}))
	gate.Open()
	r.ok(errors.Join(a.Sync(r.t.Context()), b.Sync(r.t.Context())))
	_, _, err = timed.Times()
	r.ok(errors.Join(err, timed.Release()))
}

func TestL0EveryDriverCallFailsOnce(t *testing.T) {
	standIn := control.Require(t)
	for _, c := range []struct {
		index   int
		variant string
	}{{l0Core, ""}, {l0Zex, ""}, {l0Pool, ""}, {l0None, "word"}, {l0Legacy, ""}} {
		l0Open(t, c.index, queue.Config{}) // the loader makes calls of its own the first time
		clean := l0Tour{t: t}
		calls := standIn.Count(func() { clean.run(c.index, c.variant) })
		l0Must(t, clean.err)
		if c.index == l0Zex { // the validation layer makes these inside each creation, and hides their errors
			delete(calls, "zeDriverGet")
			delete(calls, "zeDriverGetExtensionFunctionAddress")
		}
		for call, count := range calls {
			for nth := 1; nth <= count; nth++ {
				if count > 100 && nth%64 > 2 { // of a long run of events, those at the ends of each block
					continue
				}
				before, tour := standIn.Live(), l0Tour{t: t}
				disarm := standIn.Fail(call, nth, l0.OutOfHostMemory)
				if tour.run(c.index, c.variant); !disarm() {
					break // how often a wait polls differs from run to run
				}
				if !errors.Is(tour.err, l0.OutOfHostMemory) || !strings.Contains(tour.err.Error(), call+":") {
					t.Errorf("l0:%d: call %d of %s failed, and the errors were: %v", c.index, nth, call, tour.err)
				}
				// What could not be destroyed stays, and so do a lost device's signals in flight.
				after := standIn.Live()
				const inFlight = 12
				mayKeep := tour.lost || strings.HasSuffix(call, "Destroy") || call == "zeMemFree"
				if after != before && (!mayKeep || after.Events-before.Events > inFlight) {
					t.Errorf("l0:%d: call %d of %s failed, and objects went from %+v to %+v", c.index, nth, call, before, after)
				}
			}
		}
	}
}

func TestL0FailedCreationLeavesThePoolWorking(t *testing.T) {
	standIn := control.Require(t)
	s := l0Get(l0Open(t, l0Core, queue.Config{}).NewStream())(t)
	defer standIn.Fail("zeEventCounterBasedCreate", 3, l0.OutOfDeviceMemory)()
	if _, err := s.Mark(); !errors.Is(err, l0.OutOfDeviceMemory) {
		t.Errorf("Mark = %v", err)
	}
	l0Burst(t, s, 200, 0)
}

func TestL0LostDeviceReachesPollersAndWaiters(t *testing.T) {
	standIn := control.Require(t)
	for call, loss := range map[string]control.Loss{"zeDeviceGetStatus": control.Hung, "zeContextGetStatus": control.Released} {
		for _, variant := range []string{"default", "events", "word"} {
			for _, waits := range []bool{false, true} {
				d := l0Open(t, l0Core, queue.Config{Variant: variant})
				s := l0Get(d.NewStream())(t)
				earlier := l0Get(s.Mark())(t)
				l0Must(t, earlier.Wait(t.Context()))
				heal := standIn.Lose(loss)
				mark, err := s.Mark()
				if waits {
					err = mark.Wait(t.Context())
				}
				l0Eventually(t, "the poller to hear of the loss", func() bool {
					if err == nil {
						_, err = mark.Query()
					}
					return err != nil
				})
				if !errors.Is(err, pool.ErrDeviceLost) || !errors.Is(err, l0.DeviceLost) || !strings.Contains(err.Error(), call) {
					t.Errorf("%s: got %v, want a lost device from %s", variant, err, call)
				}
				if !l0Get(earlier.Query())(t) {
					t.Error("a finished mark is no longer done")
				}
				l0Must(t, d.Close())
				heal()
			}
		}
	}
}

func TestL0AppendThatReportsALossFailsTheDevice(t *testing.T) {
	standIn := control.Require(t)
	d := l0Open(t, l0Core, queue.Config{})
	s := l0Get(d.NewStream())(t)
	defer standIn.Fail("zeCommandListAppendSignalEvent", 1, l0.DeviceLost)()
	if _, err := s.Mark(); !errors.Is(err, pool.ErrDeviceLost) || !errors.Is(d.Err(), l0.DeviceLost) {
		t.Errorf("Mark = %v, and the device's error is %v", err, d.Err())
	}
}

func TestL0WarmPoolGoesOnWhileCreationHangs(t *testing.T) {
	standIn := control.Require(t)
	const goroutines, rounds = 64, 20
	d := l0Get(l0OpenNamed("l0:0", queue.Config{}, pool.Config{Limits: pool.Limits{IdleSignals: 1 << 20}}))(t)
	streams := make([]*pool.Stream, 4)
	for i := range streams {
		streams[i] = l0Get(d.NewStream())(t)
	}
	l0Burst(t, streams[0], 4*goroutines*rounds, 0)

	resume := standIn.Hang("zeEventCounterBasedCreate")
	var workers, stuck sync.WaitGroup
	stuck.Go(func() { _ = l0Get(d.NewEvent(pool.Timing))(t).Record(streams[0]) }) // that pool is cold
	l0Eventually(t, "a creation to hang", func() bool { return standIn.Hanging() == 1 })
	for g := range goroutines {
		workers.Go(func() {
			for range rounds {
				e, err := d.NewEvent(0)
				if err = errors.Join(err, e.Record(streams[g%4]), e.Block(streams[(g+1)%4]), e.Wait(t.Context()), e.Release()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	watchdog := time.AfterFunc(30*time.Second, resume)
	if workers.Wait(); !watchdog.Stop() {
		t.Error("the goroutines waited for the creation")
	}
	resume()
	stuck.Wait()
	l0Must(t, d.Close())
}

func TestL0TrimAndFaultsGoOnWhileCreationHangs(t *testing.T) {
	standIn := control.Require(t)
	d := l0Get(l0OpenNamed("l0:0", queue.Config{}, pool.Config{Limits: pool.Limits{IdleSignals: 4}}))(t)
	s, gated := l0Get(d.NewStream())(t), l0Get(d.NewStream())(t)
	l0Get(gated.Hold())(t)
	pending := l0Get(gated.Mark())(t)
	events := l0Burst(t, s, 1000, pool.Timing)

	var stuck sync.WaitGroup
	resume := standIn.Hang("zeEventCounterBasedCreate")
	defer func() {
		d.Fail(nil)
		resume()
		stuck.Wait()
		l0Must(t, d.Close())
	}()
	stuck.Go(func() {
		for e, err := d.NewEvent(pool.Timing); err == nil && e.Record(s) == nil; {
			e, err = d.NewEvent(pool.Timing)
		}
	})
	l0Eventually(t, "a creation to hang", func() bool { return standIn.Hanging() == 1 })
	before := standIn.Live().Events
	for _, e := range events {
		l0Must(t, e.Release())
	}
	l0Eventually(t, "the keeper to trim", func() bool { return standIn.Live().Events < before-500 })
	defer standIn.Lose(control.Hung)()
	l0Eventually(t, "the fault to show", func() bool {
		_, err := pending.Query()
		return errors.Is(err, pool.ErrDeviceLost)
	})
}

// The events of the block are destroyed while the driver makes another in it.
func TestL0BlockOutlivesItsEventsDuringACreation(t *testing.T) {
	standIn := control.Require(t)
	before := standIn.Live()
	adapter := l0Get(queue.Open(fmt.Sprint("l0:", l0Legacy), queue.Config{}))(t)
	kind := adapter.Traits().Gate
	first := l0Get(kind.New())(t)
	resume := standIn.Hang("zeEventCreate")
	made := make(chan error, 1)
	go func() {
		second, err := kind.New()
		if err == nil {
			err = second.Destroy(false)
		}
		made <- err
	}()
	l0Eventually(t, "a creation to hang", func() bool { return standIn.Hanging() == 1 })
	watchdog := time.AfterFunc(30*time.Second, resume)
	err := first.Destroy(false)
	if pools := standIn.Live().Pools - before.Pools; !watchdog.Stop() || pools != 1 {
		t.Errorf("Destroy waited for the creation, or left it %d pools", pools)
	}
	resume()
	if l0Must(t, errors.Join(err, <-made, adapter.Close(false))); standIn.Live() != before {
		t.Errorf("objects went from %+v to %+v", before, standIn.Live())
	}
}

// l0Burst has that many records pending at once, and returns them finished.
func l0Burst(t *testing.T, s *pool.Stream, count int, flags pool.Flags) []pool.Event {
	t.Helper()
	gate, events := l0Get(s.Hold())(t), make([]pool.Event, count)
	for i := range events {
		events[i] = l0Record(t, s, flags)
	}
	gate.Open()
	l0Must(t, s.Sync(t.Context()))
	return events
}

// Timed events hold their signals, so the few that stay alive pin blocks.
func TestL0NativePoolsFollowTheLiveCount(t *testing.T) {
	standIn := control.Require(t)
	const bursts, size, survivors, idle, block = 3, 10_000, 3, 4, 64
	before := standIn.Live()
	d := l0Get(l0OpenNamed("l0:3", queue.Config{}, pool.Config{Limits: pool.Limits{IdleSignals: idle}}))(t)
	s := l0Get(d.NewStream())(t)
	for range bursts {
		for i, e := range l0Burst(t, s, size, pool.Timing) {
			if i%(size/survivors+1) != 0 {
				l0Must(t, e.Release())
			}
		}
		if pools := standIn.Live().Pools - before.Pools; pools > bursts*size/block+8 {
			t.Errorf("%d native pools hold at most %d events", pools, bursts*size)
		}
	}
	const kept = bursts*survivors + 3*idle // timed, untimed and gates
	l0Eventually(t, "idle blocks to be freed", func() bool {
		live := standIn.Live()
		return max(live.Events-before.Events, live.Pools-before.Pools, live.Allocations-before.Allocations) <= kept
	})
	if l0Must(t, d.Close()); standIn.Live() != before {
		t.Errorf("objects went from %+v to %+v", before, standIn.Live())
	}
}
