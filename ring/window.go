package ring

import (
	"runtime"

	"go.uber.org/atomic"
)

// A Window maps the sequence numbers in flight to indexes. The low bits of a
// number choose its slot, and the slot's stamp keeps the number's cycle.
//
// A slot is zero while vacant. The one goroutine that holds a number fills it,
// anyone reads it, and one taker or drainer empties it. Numbers may be skipped.
type Window struct {
	slots    atomic.Pointer[[]atomic.Uint64]
	draining atomic.Bool
	drained  atomic.Uint64 // no entry at or below this is left; the drainer writes it
}

// NewWindow returns an empty window. The size must be a power of two.
func NewWindow(size int) *Window {
	w := new(Window)
	w.Resize(size)
	return w
}

func (w *Window) slot(seq uint64) *atomic.Uint64 {
	slots := *w.slots.Load()
	return &slots[seq&uint64(len(slots)-1)]
}

// Size returns the number of slots.
func (w *Window) Size() int { return len(*w.slots.Load()) }

// Vacant reports whether seq's slot is free of an earlier cycle's entry.
func (w *Window) Vacant(seq uint64) bool { return w.slot(seq).Load() == 0 }

// Put fills seq's slot, which must be vacant. No Drain may have reached seq.
func (w *Window) Put(seq uint64, index Index) { w.slot(seq).Store(uint64(NewStamp(seq, index))) }

// Get returns seq's entry, or zero. An entry that is being drained may still be returned.
func (w *Window) Get(seq uint64) Index {
	if stamp := Stamp(w.slot(seq).Load()); stamp.In(seq) {
		return stamp.Index()
	}
	return 0
}

// Take removes seq's entry and returns it, or zero if there is none or a Drain got it.
func (w *Window) Take(seq uint64) Index {
	slot := w.slot(seq)
	if stamp := slot.Load(); Stamp(stamp).In(seq) && slot.CompareAndSwap(stamp, 0) {
		return Stamp(stamp).Index()
	}
	return 0
}

// Drained returns a number up to which no entry is left.
func (w *Window) Drained() uint64 { return w.drained.Load() }

// Drain removes the entries up to and including last, and passes each to
// retire. It never waits: if another Drain is under way it returns false.
func (w *Window) Drain(last uint64, retire func(seq uint64, index Index)) bool {
	if int64(last-w.drained.Load()) <= 0 {
		return true
	}
	if !w.draining.CompareAndSwap(false, true) {
		return false
	}
	defer w.draining.Store(false)
	drained := w.drained.Load()
	if int64(last-drained) <= 0 {
		return true
	}
	// One lap visits every slot, and so also finds entries of earlier cycles.
	for seq := last - min(last-drained, uint64(w.Size())); seq != last; {
		seq++
		slot := w.slot(seq)
		stamp := Stamp(slot.Load())
		if entry := AtLeast(drained, stamp.Cycle(), cycleBits); stamp != 0 && int64(last-entry) >= 0 && slot.CompareAndSwap(uint64(stamp), 0) {
			retire(entry, stamp.Index())
		}
	}
	w.drained.Store(last)
	return true
}

// Resize moves the entries to a window of another size, a power of two. It must
// have a slot for each number above Drained that was put. It must not overlap a Put or a Take, and it waits for a Drain.
func (w *Window) Resize(size int) {
	for !w.draining.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
	defer w.draining.Store(false)
	slots := make([]atomic.Uint64, size)
	if old := w.slots.Load(); old != nil {
		for i := range *old {
			if stamp := Stamp((*old)[i].Load()); stamp != 0 {
				slots[stamp.Cycle()&uint64(size-1)].Store(uint64(stamp))
			}
		}
	}
	w.slots.Store(&slots)
}
