// Package point is what the stall command puts before each statement.
package point

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
)

const (
	// A point's chance to stall falls as it is passed, and is restored every so often. So the
	// statements of a fault or a close get their turn as often as those of a query.
	season = 4096
	rarest = 8
	// A stall is counted in yields, since the clock of a synctest bubble stands still.
	mostYields = 4096
)

// passes orders goroutines, so it may hide a race from the race detector.
var passes [1 << 14]atomic.Uint32

// Pass may hold the goroutine up.
func Pass(point int) {
	passed := int(passes[point%len(passes)].Add(1) % season)
	if rand.IntN(rarest+passed) != 0 {
		return
	}
	for range rand.IntN(mostYields >> rand.IntN(10)) {
		runtime.Gosched()
	}
}
