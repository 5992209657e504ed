// Package point is what the stall command puts before each statement.
package point

import (
	"math/rand/v2"
	"runtime"
	"time"
)

const (
	// In each season a few points are slow, so that rare statements get their turn as often as hot ones.
	season     = 5 * time.Millisecond
	slowOneIn  = 64
	mostYields = 1024 // a stall is no time, since the clock of a synctest bubble stands still
)

var began = time.Now()

// Pass may hold the goroutine up. It shares no variable that changes, and so hides no race from the detector.
func Pass(point uint64) {
	mixed := (point + uint64(time.Since(began)/season)<<20 + uint64(began.UnixNano())) * 0x9e3779b97f4a7c15
	if mixed = (mixed ^ mixed>>29) * 0xbf58476d1ce4e5b9; mixed>>32%slowOneIn != 0 || rand.IntN(2) == 0 {
		return
	}
	for range rand.IntN(mostYields >> rand.IntN(8)) {
		runtime.Gosched()
	}
}
