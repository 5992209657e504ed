package proof

import (
	"errors"
	"flag"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

var histories = flag.Int("histories", 200, "how many histories to check for linearizability")

const (
	clients    = 4
	operations = 60 // of each client
)

// An eventCall is one operation and what it returned.
type eventCall struct {
	name  string
	event pool.Event
	mark  pool.Mark // what a record made, or what Mark returned
	done  bool
	err   error
}

// An eventModel is a register of marks, until it is released.
type eventModel struct {
	mark     pool.Mark
	released bool
}

// after returns the state after the call, and whether its result was right. Every recording is pending.
func (e eventModel) after(c eventCall) (eventModel, bool) {
	recorded := e.mark != pool.Mark{}
	switch {
	case e.released:
		return e, errors.Is(c.err, pool.ErrReleased)
	case c.err != nil:
		return e, false
	case c.name == "Release":
		return eventModel{released: true}, true
	case c.name == "Mark":
		return e, c.mark == e.mark
	case c.name == "Query":
		return e, c.done != recorded
	case c.name == "RecordOnce" && recorded:
		return e, true
	}
	return eventModel{mark: c.mark}, c.mark != pool.Mark{}
}

var eventsModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byEvent := map[pool.Event][]porcupine.Operation{}
		for _, op := range history {
			e := op.Output.(eventCall).event
			byEvent[e] = append(byEvent[e], op)
		}
		for _, part := range byEvent {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return eventModel{} },
	Step: func(state, _, call any) (bool, any) {
		next, ok := state.(eventModel).after(call.(eventCall))
		return ok, next
	},
}

// meet sends clients off in pairs. Operations are so short that they would otherwise hardly ever overlap.
func meet(arrivals *atomic.Int64) {
	turn, began := arrivals.Inc(), time.Now()
	for turn%2 == 1 && arrivals.Load() == turn {
		if time.Since(began) > 10*time.Microsecond {
			return
		}
	}
}

// A yielder is a stream's lock that lets other clients run in the middle of a record, even on one core.
type yielder struct{ sync.Mutex }

func (y *yielder) Unlock() {
	y.Mutex.Unlock()
	runtime.Gosched()
}

// race has each client do its operations at the same time, and returns the history.
func race(seed int, operate func(client int, random *rand.Rand) eventCall) (history []porcupine.Operation) {
	var (
		clock, arrivals atomic.Int64
		running         sync.WaitGroup
		logs            [clients][]porcupine.Operation
	)
	for client := range clients {
		running.Go(func() {
			random := rand.New(rand.NewPCG(uint64(seed), uint64(client)))
			for range operations {
				meet(&arrivals)
				began := clock.Inc()
				call := operate(client, random)
				logs[client] = append(logs[client], porcupine.Operation{ClientId: client, Call: began, Output: call, Return: clock.Inc()})
			}
		})
	}
	running.Wait()
	for _, log := range logs {
		history = append(history, log...)
	}
	return history
}

func checkHistories(t *testing.T, model porcupine.Model, run func(seed int) []porcupine.Operation) {
	overlapped := 0
	for seed := range *histories {
		history := run(seed)
		if !porcupine.CheckOperations(model, history) {
			for _, op := range history {
				t.Logf("client %d, from %d to %d: %+v", op.ClientId, op.Call, op.Return, op.Output)
			}
			t.Fatalf("history %d is not linearizable", seed)
		}
		for _, op := range history {
			if op.Return > op.Call+1 {
				overlapped++
			}
		}
	}
	t.Logf("%d of %d operations overlapped another", overlapped, *histories*clients*operations)
}

// Clients share two handles, which they release and replace, so that slots are reused under stale copies.
func TestEventsAreLinearizable(t *testing.T) {
	checkHistories(t, eventsModel, func(seed int) []porcupine.Operation {
		var (
			streams [clients]*pool.Stream
			made    = map[*pool.Stream]*pool.Mark{} // each stream is one client's
			handles [2]atomic.Pointer[pool.Event]
		)
		d := must(tidemark.Open("cpu", tidemark.WithHooks(pool.Hooks{Record: func(_ pool.Event, m pool.Mark) { *made[m.Stream()] = m }})))
		defer func() { check(d.Close()) }()
		for i := range streams {
			options := []pool.StreamOption{pool.WithDepth(4 * operations), pool.WithLock(new(yielder))}
			streams[i] = must(d.NewStream(options[:1+i%2]...))
			made[streams[i]] = new(pool.Mark)
			defer must(streams[i].Hold()).Open()
		}
		create := []func(pool.Flags) (pool.Event, error){d.NewEvent, d.NewEvent, pool.NewEvent}[seed%3]
		renew := func(handle *atomic.Pointer[pool.Event]) {
			handle.Store(new(must(create(pool.Flags(seed%2) * pool.Timing))))
		}
		renew(&handles[0])
		renew(&handles[1])

		return race(seed, func(client int, random *rand.Rand) (c eventCall) {
			s, handle := streams[client], &handles[random.IntN(len(handles))]
			c.event, *made[s] = *handle.Load(), pool.Mark{}
			switch c.name = []string{"Record", "Record", "RecordOnce", "RecordOnce", "Mark", "Mark", "Query", "Release"}[random.IntN(8)]; c.name {
			case "Record":
				c.err = c.event.Record(s)
				c.mark = *made[s]
			case "RecordOnce":
				c.err = c.event.RecordOnce(s)
				c.mark = *made[s]
			case "Mark":
				c.mark, c.err = c.event.Mark()
			case "Query":
				c.done, c.err = c.event.Query()
			case "Release":
				c.err = c.event.Release()
				renew(handle)
			}
			return c
		})
	})
}

// A refusal is right only if, at some instant of the call, every event was taken.
func TestEventLimitIsLinearizable(t *testing.T) {
	const limit = clients - 1
	model := porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, _, call any) (bool, any) {
			switch live, c := state.(int), call.(eventCall); {
			case c.name == "Release":
				return c.err == nil, live - 1
			case c.err == nil:
				return live < limit, live + 1
			default:
				return live == limit && errors.Is(c.err, pool.ErrExhausted), live
			}
		},
	}
	checkHistories(t, model, func(seed int) []porcupine.Operation {
		d := must(tidemark.Open("cpu", tidemark.WithLimits(pool.Limits{Events: limit})))
		defer func() { check(d.Close()) }()
		var held [clients]pool.Event
		return race(seed, func(client int, _ *rand.Rand) eventCall {
			if e := held[client]; e != (pool.Event{}) {
				held[client] = pool.Event{}
				return eventCall{name: "Release", err: e.Release()}
			}
			e, err := d.NewEvent(0)
			held[client] = e
			return eventCall{name: "NewEvent", err: err}
		})
	})
}

func TestEventModelRefusesWrongHistories(t *testing.T) {
	d := openCPU(t)
	first, second := must(must(d.NewStream()).Mark()), must(must(d.NewStream()).Mark())
	for name, calls := range map[string][]eventCall{
		"a stale recording":     {{name: "Record", mark: first}, {name: "Record", mark: second}, {name: "Mark", mark: first}},
		"a second RecordOnce":   {{name: "RecordOnce", mark: first}, {name: "RecordOnce", mark: second}, {name: "Mark", mark: second}},
		"an early completion":   {{name: "Record", mark: first}, {name: "Query", done: true}},
		"a use after release":   {{name: "Release"}, {name: "Query", done: true}},
		"a release out of turn": {{name: "Query", err: pool.ErrReleased}, {name: "Release"}},
	} {
		var history []porcupine.Operation
		for i, call := range calls {
			history = append(history, porcupine.Operation{Call: int64(2 * i), Output: call, Return: int64(2*i + 1)})
		}
		if porcupine.CheckOperations(eventsModel, history) {
			t.Errorf("the model accepts %s", name)
		}
	}
}
