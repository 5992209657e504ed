package queue

import (
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
)

// Every marker releases to the host, whatever scope was asked for. A wait on a
// gate also acquires from the host, which wrote before it opened the gate.
var (
	l0MarkerScopes = l0.EventOptions{Signal: l0.ScopeHost, Wait: l0.ScopeDevice}
	l0GateScopes   = l0.EventOptions{Signal: l0.ScopeHost, Wait: l0.ScopeHost}
)

// l0Kinds are the pools of one sort of event.
type l0Kinds struct{ plain, timed *pool.SignalKind }

// An l0Recipe says how to make one sort of event.
type l0Recipe struct {
	// newPool is nil for events that come from the factory.
	newPool func(l0.Context, l0.Device, int) (l0.EventPool, error)
	factory l0.CounterFactory
	scopes  l0.EventOptions
	resets  bool // the events are ordinary
	timed   bool
}

func (a *l0Adapter) makeKinds() (err error) {
	a.ordinary = a.kinds(l0Recipe{newPool: l0.Context.NewEventPool, scopes: l0MarkerScopes, resets: true})
	a.traits.Gate = a.kind(l0Recipe{newPool: l0.Context.NewEventPool, scopes: l0GateScopes, resets: true})
	a.traits.Gate.Batch, a.traits.Gate.SlowReset = 1, false // gates are few, and off the hot path

	generation := a.variant
	switch a.variant {
	case l0Word:
		if a.writer, err = a.driver.WordWriter(); err != nil {
			return err
		}
		a.words = &pool.SignalKind{New: a.newCounterWord}
		a.traits.Kinds = append(a.traits.Kinds, a.words)
		generation = a.variants[0]
	case l0Synchronous:
		generation = a.variants[0]
	}
	counters := l0Recipe{scopes: l0MarkerScopes}
	switch generation {
	case l0CounterCore:
		counters.factory, err = l0.CoreCounters()
	case l0CounterZex:
		counters.factory, err = a.driver.ExtensionCounters()
	case l0CounterPool:
		counters.newPool = l0.Context.NewCounterPool
	default:
		return nil
	}
	a.counters = a.kinds(counters)
	return err
}

func (a *l0Adapter) kinds(recipe l0Recipe) l0Kinds {
	timed := recipe
	timed.timed = true
	return l0Kinds{a.kind(recipe), a.kind(timed)}
}

// No kind is a Snapshot. A wait does keep the value of a counter-based event,
// but not the counter: once the signalling list is destroyed, only the event
// stops Intel's driver from zeroing that counter for a new list.
func (a *l0Adapter) kind(recipe l0Recipe) *pool.SignalKind {
	blocks := &l0Blocks{adapter: a, l0Recipe: recipe}
	if recipe.timed {
		a.timed = append(a.timed, blocks)
	}
	kind := &pool.SignalKind{New: blocks.newSignal, Batch: l0BlockSize}
	if recipe.resets {
		kind.Batch, kind.SlowReset = 3*l0BlockSize, true // enough to record with while others await their reset
	}
	a.traits.Kinds = append(a.traits.Kinds, kind)
	return kind
}

// An l0Signal is an event and, if it is timed, a word for its stamp.
type l0Signal struct {
	event l0.Event
	block *l0Block // nil for a borrowed event
	slot  int
}

func (s *l0Signal) Handle() uintptr { return uintptr(s.event) }
func (s *l0Signal) Open() error     { return l0Error(s.event.Signal()) }

func (s *l0Signal) Done() (bool, error) {
	done, err := s.event.Query()
	return done, l0Error(err)
}

func (s *l0Signal) Reset() error {
	if !s.block.owner.resets {
		return nil
	}
	return l0Error(s.event.Reset())
}

func (s *l0Signal) Destroy(inFlight bool) error {
	if inFlight {
		return nil
	}
	if err := s.event.Destroy(); err != nil {
		return l0Error(err)
	}
	return s.block.owner.vacate(s.block, s.slot)
}

// armStamp readies the word of a timed signal that is about to be appended.
func (s *l0Signal) armStamp(now time.Duration) *uint64 {
	word := &s.block.stamps[s.slot]
	atomic.StoreUint64(word, l0Unstamped)
	s.block.near[s.slot].Store(now)
	return word
}

func (s *l0Signal) reading() l0Reading {
	return l0Reading{atomic.LoadUint64(&s.block.stamps[s.slot]), s.block.near[s.slot].Load()}
}

// An l0CounterWord is the word in host memory that a list of the word variant counts in.
type l0CounterWord struct {
	adapter *l0Adapter
	memory  []uint64
}

func (a *l0Adapter) newCounterWord() (pool.NativeSignal, error) {
	memory, err := a.context.NewWords(1)
	if err != nil {
		return nil, l0Error(err)
	}
	a.objects.Inc()
	return &l0CounterWord{a, memory}, nil
}

// A counter is no marker's signal, so it has no handle and is never done.
func (w *l0CounterWord) Handle() uintptr     { return 0 }
func (w *l0CounterWord) Done() (bool, error) { return false, nil }

func (w *l0CounterWord) Reset() error {
	atomic.StoreUint64(&w.memory[0], 0)
	return nil
}

func (w *l0CounterWord) Destroy(inFlight bool) error {
	if inFlight {
		return nil
	}
	return w.adapter.destroyed(w.adapter.context.FreeWords(w.memory))
}
