package queue

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidemark/tidemark/pool"
)

func TestCUDACountersSpareABusyDevice(t *testing.T) {
	const (
		us      = time.Microsecond
		markers = 320
		few     = markers / cudaCounterEvery
	)
	waits := func(depth uint64) func(uint64) pool.Need {
		return func(sent uint64) pool.Need { return pool.Need{Waited: true, Depth: min(sent, depth)} }
	}
	spins := func(depth uint64) func(uint64) pool.Need {
		return func(sent uint64) pool.Need { return pool.Need{Polls: pool.MaxPolls, Depth: min(sent, depth)} }
	}
	for _, c := range []struct {
		name         string
		turn         time.Duration
		need         func(sent uint64) pool.Need
		fewest, most int // counter writes
	}{
		{"drained in each turn", 20 * us, waits(0), markers, markers},
		{"the host is the slower", 5 * us, waits(1), markers, markers},
		{"one ahead of short work", 20 * us, waits(1), few, 2 * few},
		{"four ahead of work too short for events", 7 * us, waits(4), markers, markers},
		{"spinning beside short work", 7 * us, spins(30), few, 30 + 2*few},
		{"spinning beside long work", 200 * us, spins(4), markers, markers},
		{"spinning at a gate", 5 * us, spins(markers), markers, markers},
		{"a hiccup now and then", 5 * us, func(sent uint64) pool.Need {
			return pool.Need{Polls: 1, Depth: min(sent, 1+sent%16/15)}
		}, markers, markers},
		{"busy, then drained", 20 * us, func(sent uint64) pool.Need {
			return waits(1 - 2*sent/markers)(sent)
		}, markers / 2, markers/2 + 2*few},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var history cudaHistory
				writes := 0
				for sent := range uint64(markers) {
					time.Sleep(c.turn)
					need := c.need(sent)
					if need.Sent = sent; history.favoursCounter(&need) {
						history.counted = sent + 1
						writes++
					}
				}
				if writes < c.fewest || writes > c.most {
					t.Errorf("%d of %d markers wrote the counter, want %d to %d", writes, markers, c.fewest, c.most)
				}
			})
		})
	}
}
