// Package usage measures what the whole process holds and uses, for benchmarks and for tests that look for leaks.
package usage

import (
	"runtime"
	"time"
)

// A Sample is what the kernel says about the process.
type Sample struct {
	CPU         time.Duration
	Threads     int
	Descriptors int
}

// Memory collects garbage, then returns the bytes of live objects. Stacks are
// left out: the runtime sizes and caches them as it likes, so count goroutines.
func Memory() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
