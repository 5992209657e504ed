package queue_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

func l0WantVariants(t *testing.T, index int, want string) {
	t.Helper()
	if got := strings.Join(l0Open(t, index, queue.Config{}).Info().Variants, " "); got != "default "+want {
		t.Errorf("l0:%d has variants %q, want default and %q", index, got, want)
	}
}

const l0AllVariants = "counter-core counter-zex counter-pool events barrier word synchronous"

func TestL0TakesTheNewestGeneration(t *testing.T) {
	standIn := control.Require(t)
	for index, want := range map[int]struct{ variants, create, mark string }{
		l0Core:   {l0AllVariants, "zeEventCounterBasedCreate", "zeCommandListAppendSignalEvent"},
		l0Zex:    {"counter-zex counter-pool events barrier word synchronous", "zexCounterBasedEventCreate2", "zeCommandListAppendSignalEvent"},
		l0Pool:   {"counter-pool events barrier word synchronous", "zeEventCreate", "zeCommandListAppendSignalEvent"},
		l0None:   {"events barrier word synchronous", "zeEventCreate", "zeCommandListAppendSignalEvent"},
		l0Legacy: {"barrier synchronous", "zeEventCreate", "zeCommandListAppendBarrier"},
	} {
		l0WantVariants(t, index, want.variants)
		s := l0Get(l0Open(t, index, queue.Config{}).NewStream())(t)
		if calls := standIn.Count(func() { l0Must(t, s.Sync(t.Context())) }); calls[want.create] == 0 || calls[want.mark] != 1 {
			t.Errorf("l0:%d made the calls %v, want %s and one %s", index, calls, want.create, want.mark)
		}
	}
	if _, err := queue.Open("l0:4", queue.Config{Variant: "counter-pool"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a variant that the driver lacks gives %v", err)
	}
}

func TestL0OnDriversThatPredateInitDrivers(t *testing.T) {
	if _, inChild := l0Child(t, "TIDEMARK_L0_DRIVERS=legacy:36"); inChild {
		l0WantVariants(t, 0, "barrier synchronous")
	}
}

// A second library makes the loader wrap handles, which rules out events from the extension.
func TestL0WithTwoDriverLibraries(t *testing.T) {
	control.Require(t)
	first, second := os.Getenv("TIDEMARK_L0_STANDIN"), filepath.Join(t.TempDir(), "libze_second.so")
	l0Must(t, os.WriteFile(second, l0Get(os.ReadFile(first))(t), 0o700))
	if _, inChild := l0Child(t, "TIDEMARK_L0_DRIVERS=zex:36", "ZE_ENABLE_ALT_DRIVERS="+first+","+second); !inChild {
		return
	}
	var streams [2]*pool.Stream
	for index := range streams {
		l0WantVariants(t, index, "counter-pool events barrier word synchronous")
		streams[index] = l0Get(l0Open(t, index, queue.Config{}).NewStream())(t)
	}
	gate := l0Get(streams[0].Hold())(t)
	l0Must(t, streams[1].Await(l0Get(streams[0].Mark())(t)))
	after := l0Get(streams[1].Mark())(t)
	l0WantPending(t, after)
	gate.Open()
	l0Must(t, after.Wait(t.Context()))
}

// l0Appends keeps the appends, which only the caller's goroutine makes.
func l0Appends(calls control.Calls) control.Calls {
	maps.DeleteFunc(calls, func(name string, _ int) bool { return !strings.Contains(name, "Append") })
	return calls
}

func TestL0CarriedMarkCostsNoAppend(t *testing.T) {
	standIn := control.Require(t)
	for _, index := range []int{l0Core, l0None} {
		rig := control.NewRig(t, index)
		words := rig.Words(2)
		d := l0Open(t, index, queue.Config{Context: uintptr(rig.Context)})
		producer, s := l0Get(d.NewStream())(t), l0Get(d.NewStream())(t)
		gate, before := l0Get(producer.Hold())(t), l0Get(producer.Mark())(t)
		words[1] = 7
		var carried pool.Mark
		calls := l0Appends(standIn.Count(func() {
			list := l0.List(s.Native())
			carried = l0Get(s.Carry(func(loan pool.Loan) error {
				return list.Copy(words[:1], words[1:], l0.Event(loan.Signal), l0.Event(loan.Waits[0]))
			}, 0, before))(t)
		}))
		if !maps.Equal(calls, control.Calls{"zeCommandListAppendMemoryCopy": 1}) {
			t.Errorf("l0:%d appended %v, want only the copy", index, calls)
		}
		l0WantPending(t, carried)
		gate.Open()
		if l0Must(t, carried.Wait(t.Context())); atomic.LoadUint64(&words[0]) != 7 {
			t.Error("the mark is done before its copy")
		}
	}
}

// The device's background work is by the clock, which stands still inside the bubble.
func TestL0CallCounts(t *testing.T) {
	standIn := control.Require(t)
	defer standIn.Instant()()
	const batch = 256
	for _, index := range []int{l0Core, l0Zex, l0Pool} {
		synctest.Test(t, func(t *testing.T) {
			d := l0Open(t, index, queue.Config{})
			s, events := l0Get(d.NewStream())(t), make([]pool.Event, batch)
			each := func(step func(e *pool.Event)) control.Calls {
				return standIn.Count(func() {
					for i := range events {
						step(&events[i])
					}
				})
			}
			query := func(e *pool.Event) {
				if !l0Get(e.Query())(t) {
					t.Fatal("a finished event is pending")
				}
			}
			// Marks that pile up behind a gate fill the pool.
			gate := l0Get(s.Hold())(t)
			each(func(*pool.Event) { l0Get(s.Mark())(t) })
			gate.Open()
			l0Must(t, s.Sync(t.Context()))

			for range 4 {
				acquiring := each(func(e *pool.Event) { *e = l0Get(d.NewEvent(0))(t) })
				recording := each(func(e *pool.Event) { l0Must(t, e.Record(s)) })
				retiring, asking := each(query), each(query)
				releasing := each(func(e *pool.Event) { l0Must(t, e.Release()) })
				if len(acquiring)+len(asking)+len(releasing) > 0 {
					t.Errorf("l0:%d: acquiring made %v, asking again %v and releasing %v; want no calls", index, acquiring, asking, releasing)
				}
				retiring["zeEventQueryStatus"] += recording["zeEventQueryStatus"] // an empty pool asks for its signals back
				if delete(recording, "zeEventQueryStatus"); !maps.Equal(recording, control.Calls{"zeCommandListAppendSignalEvent": batch}) {
					t.Errorf("l0:%d: %d records made %v", index, batch, recording)
				}
				if retiring.Total() > 9 {
					t.Errorf("l0:%d: retiring %d marks made %v, want at most 9 queries", index, batch, retiring)
				}
			}
		})
	}
}
