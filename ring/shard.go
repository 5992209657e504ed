package ring

import (
	"math/bits"
	"runtime"
	_ "unsafe" // for go:linkname

	"go.uber.org/atomic"
)

// A shard is a word with two cache lines to itself, since processors fetch lines in pairs.
type shard struct {
	atomic.Uint64
	_ [120]byte
}

// shards has a word for each processor. Its length is a power of two.
type shards []shard

func newShards() shards { return make(shards, 1<<bits.Len(uint(runtime.GOMAXPROCS(0)-1))) }

// home is the caller's shard. It is only a hint that keeps processors off each
// other's cache lines: any goroutine may use any shard.
func (s shards) home() int {
	processor := procPin()
	procUnpin()
	return processor & (len(s) - 1)
}

// The runtime keeps these two for outside callers: go.dev/issue/67401.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// A Counter is a statistic that many processors can raise without contending.
type Counter struct{ shards shards }

// NewCounter returns a counter at zero.
func NewCounter() Counter { return Counter{newShards()} }

// Inc adds one.
func (c Counter) Inc() { c.shards[c.shards.home()].Inc() }

// Load returns the total.
func (c Counter) Load() int64 {
	var total uint64
	for i := range c.shards {
		total += c.shards[i].Load()
	}
	return int64(total)
}
