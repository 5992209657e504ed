package ring

import (
	"maps"
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/anishathalye/porcupine"
	"go.uber.org/atomic"
	"pgregory.net/rapid"
)

func TestWidening(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bits := rapid.UintRange(1, 63).Draw(t, "bits")
		value, distance := rapid.Uint64().Draw(t, "value"), rapid.Uint64Max(1<<bits-1).Draw(t, "distance")
		low := value & (1<<bits - 1)
		if up, down := AtLeast(value-distance, low, bits), AtMost(value+distance, low, bits); up != value || down != value {
			t.Fatalf("widened to %d and %d", up, down)
		}
	})
}

func TestWindowAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		next := rapid.SampledFrom([]uint64{0, 1<<cycleBits - 5, math.MaxUint64 - 5}).Draw(t, "first")
		w, want := NewWindow(2), map[uint64]Index{}
		w.drained.Store(next)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				next += rapid.Uint64Range(1, 6).Draw(t, "step")
				for !w.Vacant(next) {
					w.Resize(2 * w.Size())
				}
				want[next] = Index(rapid.IntRange(1, MaxIndex).Draw(t, "index"))
				w.Put(next, want[next])
			},
			"drain": func(t *rapid.T) {
				last := next - rapid.Uint64Max(next-w.Drained()).Draw(t, "behind")
				w.Drain(last, func(seq uint64, index Index) {
					if want[seq] != index || int64(last-seq) < 0 {
						t.Fatalf("Drain(%d) retired %d at %d", last, index, seq)
					}
					delete(want, seq)
				})
				for seq := range maps.Keys(want) {
					if int64(last-seq) >= 0 {
						t.Fatalf("Drain(%d) left %d", last, seq)
					}
				}
			},
			"": func(t *rapid.T) {
				for seq := next - 64; seq != next+64; seq++ {
					if got := w.Get(seq); got != want[seq] {
						t.Fatalf("Get(%d) = %d, want %d", seq, got, want[seq])
					}
				}
			},
		})
	})
}

// Each number is a register that is filled once and emptied once, in a window of two slots.
func TestWindowIsLinearizable(t *testing.T) {
	type call struct {
		name string
		seq  uint64
	}
	model := porcupine.Model{
		Init: func() any { return uint64(0) },
		Step: func(state, input, output any) (bool, any) {
			present, c := state.(uint64), input.(call)
			switch c.name {
			case "put":
				return true, present | 1<<c.seq
			case "drain":
				if output.(bool) {
					return true, present &^ (1 << c.seq)
				}
				return true, present
			}
			return output.(Index) == Index(present>>c.seq&1*c.seq), present
		},
	}
	for range 50 {
		const last = 40
		w := NewWindow(2)
		var role, filled, drained atomic.Uint64
		history := record(4, func(log func(input any, run func() any)) {
			for me := role.Inc(); drained.Load() < last; runtime.Gosched() {
				switch put, drain := filled.Load()+1, drained.Load()+1; {
				case me == 1 && put <= last && w.Vacant(put):
					log(call{"put", put}, func() any { w.Put(put, Index(put)); return nil })
					filled.Inc()
				case me == 2 && drain < put:
					log(call{"drain", drain}, func() any { return w.Drain(drain, func(uint64, Index) {}) })
					drained.Inc()
				case me > 2:
					seq := drain + me - 3
					log(call{"get", seq}, func() any { return w.Get(seq) })
				}
			}
		})
		requireLinearizable(t, model, history)
	}
}

func TestDrainDoesNotWaitForAnother(t *testing.T) {
	w := NewWindow(2)
	w.Put(1, 1)
	w.Put(2, 2)
	w.Drain(1, func(uint64, Index) {
		if w.Drain(2, func(uint64, Index) { t.Error("two drains ran at once") }) {
			t.Error("the second drain claims to have run")
		}
	})
	if w.Get(1) != 0 || w.Get(2) != 2 {
		t.Errorf("entries after the drain: %d and %d", w.Get(1), w.Get(2))
	}
}

func TestEachEntryGoesToOneTakerOrDrainer(t *testing.T) {
	const entries = 1 << 12
	w := NewWindow(entries)
	for seq := uint64(1); seq <= entries; seq++ {
		w.Put(seq, Index(seq))
	}
	if index := w.Take(1 + entries); index != 0 {
		t.Fatalf("took entry %d for a later cycle", index)
	}
	var got [entries + 1]atomic.Int32
	var taker sync.WaitGroup
	taker.Go(func() {
		for seq := uint64(1); seq <= entries; seq++ {
			got[w.Take(w.Drained()+1)].Inc()
		}
	})
	for seq := uint64(1); seq <= entries; seq++ {
		w.Drain(seq, func(_ uint64, index Index) { got[index].Inc() })
	}
	taker.Wait()
	for index := 1; index <= entries; index++ {
		if times := got[index].Load(); times != 1 {
			t.Fatalf("entry %d was removed %d times", index, times)
		}
	}
}
