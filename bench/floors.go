package bench

import (
	"sync"

	"go.uber.org/atomic"
	"golang.org/x/sys/cpu"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/ffi"
)

// loadFloor is one atomic load of a word that all goroutines share.
func loadFloor(goroutines int) []harness.Variant {
	return plain("floor-load", func(t *harness.Trial) {
		word := &new(struct {
			_     cpu.CacheLinePad
			value atomic.Uint64
			_     cpu.CacheLinePad
		}).value
		for range goroutines {
			t.Loop(func(n int) {
				var seen uint64
				for range n {
					seen |= word.Load()
				}
				harness.Expect(seen == 0, "the word changed")
			})
		}
	})
}

// mutexFloor locks and unlocks a mutex that nobody else wants. It is a yardstick more than a bound.
func mutexFloor(goroutines int) []harness.Variant {
	return plain("floor-mutex", func(t *harness.Trial) {
		for range goroutines {
			own := new(struct {
				_ cpu.CacheLinePad
				sync.Mutex
				_ cpu.CacheLinePad
			})
			t.Loop(func(n int) {
				for range n {
					own.Lock()
					own.Unlock() //nolint:staticcheck // the empty section is what is timed
				}
			})
		}
	})
}

// attachPacketFloor gives an AQL device's RecordQuery rows the floor of a launch with a record and a
// query: the packets that they need, and a load of the count. For each trial, open returns that operation.
func (c *catalog) attachPacketFloor(open func(*harness.Trial) harness.Worker) {
	for _, goroutines := range c.goroutines(1, 12) {
		match := func(name string) bool {
			return under("RecordQuery/work=kernel")(name) && rowsOf(goroutines, "RecordQuery")(name)
		}
		c.attach(match, plain("floor", func(t *harness.Trial) {
			worker := open(t)
			for range goroutines {
				t.Add(worker)
			}
		}))
	}
}

// callFloor calls a C function that does next to nothing, as tidemark calls a driver.
func callFloor(goroutines int) []harness.Variant {
	return plain("floor-call", func(t *harness.Trial) {
		abs := harness.Must(harness.Must(ffi.Load("libc.so.6")).Func("abs"))
		for range goroutines {
			t.Loop(func(n int) {
				for range n {
					abs.Call(1)
				}
			})
		}
	})
}
