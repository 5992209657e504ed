package pool

import (
	"math"
	"time"

	"go.uber.org/atomic"
)

const keeperPeriod = 25 * time.Millisecond // a quarter of the time in which a fault must show

// The keeper does what no caller may ever ask for: it recycles signals, looks
// for faults and trims the pools. Its rounds run on a timer, which is set only
// while there is such work. Setting it costs the first record after a pause
// less than starting a goroutine would.
//
// The timer is set by whoever ends the parked state, or by the round that does not park. So rounds never overlap.
type keeper struct {
	state   atomic.Uint32
	doubted atomic.Bool
	timer   *time.Timer
}

func (k *keeper) init(round func()) {
	k.timer = time.AfterFunc(math.MaxInt64, round)
	k.timer.Stop()
}

const (
	keeperParked  = iota
	keeperRunning // and may park after this round
	keeperKicked  // and must do another round
)

// kick asks for a round that begins after the call.
func (k *keeper) kick() {
	if k.state.Load() != keeperKicked {
		k.wake()
	}
}

// doubt asks for a look for a fault, on behalf of one who waits for something other than a marker that was sent.
func (k *keeper) doubt() {
	if !k.doubted.Load() {
		k.doubted.Store(true)
	}
	k.kick()
}

//go:noinline // so that kick is inlined
func (k *keeper) wake() {
	if k.state.Swap(keeperKicked) == keeperParked {
		k.timer.Reset(keeperPeriod)
	}
}

func (d *Device) keep() {
	if !d.guard.enter() {
		return
	}
	defer d.guard.leave()
	k := &d.keeper
	k.state.Store(keeperRunning)
	if d.tend() || !k.state.CompareAndSwap(keeperRunning, keeperParked) {
		k.timer.Reset(keeperPeriod)
	}
}

// tend does one round, and reports whether another is needed.
func (d *Device) tend() (busy bool) {
	busy = d.tendSlabs()
	if d.Err() != nil {
		return busy
	}
	pending := d.keeper.doubted.Swap(false)
	for _, s := range d.openStreams() {
		pending = s.tend() || pending
	}
	trimming, err := d.signals.tend(d.limits.IdleSignals)
	if err == nil && pending {
		err = d.adapter.Check()
	}
	if err != nil {
		d.Fail(err)
	}
	return busy || pending || trimming
}

// tend recycles, and reports whether the stream needs more rounds although nobody kicks.
func (s *Stream) tend() (pending bool) {
	if !s.guard.enter() {
		return false
	}
	defer s.guard.leave()
	recycled := s.recycle(seqBits)
	if s.traits.Interrupts {
		s.settle()
		return !recycled || s.unsent(s.wanted.Load())
	}
	capturing := s.dropEndedCaptures()
	_, issued := s.head()
	pending = s.progress() < min(issued, s.sent.Load())
	if s.unsent(s.wanted.Load()) {
		s.wake() // the watcher sends that marker, and may still sleep for an earlier one
		return true
	}
	if pending && (s.reserver != nil || s.window.Size() == smallWindow) {
		return true
	}
	return !s.tidy() || pending || capturing
}
