package pool

// This file frees what has stayed idle.

import (
	"cmp"
	"math"

	"github.com/tidemark/tidemark/ring"
)

const (
	trimPeriods = 40   // what stays idle for this many of the keeper's periods is freed
	idleNodes   = 1024 // what a slab keeps when trimmed
	checkEvery  = 256  // a driver frees or resets this many signals within a keeper's period
)

// A surplus follows how much of a pool has stayed idle throughout the last trimPeriods.
type surplus struct {
	periods int
	least   int
}

// observe returns how many to free now, and whether to go on observing.
func (s *surplus) observe(idle, keep int) (excess int, pending bool) {
	if idle <= keep {
		s.periods = 0
		return 0, false
	}
	if s.periods == 0 {
		s.least = math.MaxInt
	}
	s.least = min(s.least, idle)
	if s.periods++; s.periods < trimPeriods {
		return 0, true
	}
	s.periods = 0
	return s.least - keep, true
}

// A slabSurplus also knows how many idle nodes the last trim had to leave,
// because live ones share their chunks.
type slabSurplus struct {
	surplus
	stuck int
}

// tendSlabs is part of the keeper's round, and reports whether it needs more.
func (d *Device) tendSlabs() (busy bool) {
	if d.trimming.Load() {
		return true
	}
	events, _ := d.events.Len()
	if recordings, _ := d.recordings.Len(); recordings > events+idleNodes {
		d.idleEvents.stuck = 0 // idle slots hold the rest
	}
	var trims []func()
	busy = tendSlab(d.events, &d.idleEvents, (*eventState).strip, &trims)
	busy = tendSlab(d.recordings, &d.idleRecordings, nil, &trims) || busy
	busy = tendSlab(d.signals.slab, &d.signals.idle, nil, &trims) || busy
	if len(trims) > 0 && d.guard.enter() {
		d.trimming.Store(true)
		go d.runTrims(trims)
	}
	return busy
}

// runTrims runs beside the keeper's rounds: a million nodes take longer than a fault may stay unseen.
func (d *Device) runTrims(trims []func()) {
	defer d.guard.leave()
	defer d.trimming.Store(false)
	for _, trim := range trims {
		trim()
	}
}

// tendSlab adds to trims if it is time for one.
func tendSlab[T any](slab *ring.Slab[T], state *slabSurplus, strip func(*T), trims *[]func()) (busy bool) {
	_, idle := slab.Len()
	state.stuck = min(state.stuck, idle)
	excess, pending := state.observe(idle, max(idleNodes, state.stuck))
	if excess > 0 {
		keep := max(idleNodes, idle-state.least)
		*trims = append(*trims, func() {
			if left := slab.TrimFunc(keep, strip); keep == idleNodes {
				state.stuck = left
			}
		})
	}
	return pending
}

// tend resets and trims idle signals, and reports whether it will have more to do.
func (m *signalManager) tend(keep int) (busy bool, err error) {
	for _, kind := range m.kinds {
		if kind.SlowReset {
			if err := m.resetUsed(kind); err != nil {
				return false, err
			}
		}
		excess, pending := kind.pool.idle.observe(kind.pool.ready.Len()+kind.pool.used.Len(), keep)
		busy = busy || pending
		if excess > 0 {
			if err := m.trim(kind, excess); err != nil {
				return false, err
			}
		}
	}
	return busy, nil
}

// noteTended counts a signal, and looks for a fault now and then: a long round must not hide one.
func (m *signalManager) noteTended() error {
	if m.tended.Inc()%checkEvery != 0 {
		return nil
	}
	return m.device.adapter.Check()
}

func (m *signalManager) resetUsed(kind *SignalKind) error {
	for range kind.pool.used.Len() {
		if sig := kind.pool.used.Get(); sig != nil {
			if _, err := m.reset(sig); err != nil {
				return err
			}
			kind.pool.ready.Put(sig)
			if err := m.noteTended(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *signalManager) trim(kind *SignalKind, count int) error {
	for range count {
		sig := kind.pool.used.Get()
		if sig == nil {
			sig = kind.pool.ready.Get()
		}
		if sig == nil {
			break
		}
		if err := cmp.Or(m.destroy(sig), m.noteTended()); err != nil {
			return err
		}
	}
	if trimmer, ok := m.device.adapter.(Trimmer); ok {
		trimmer.Trim()
	}
	return nil
}
