package subject

import (
	"crypto/sha256"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// planted is the one difference between the two sides.
var planted = false

var (
	sum     uint64
	counter atomic.Uint64
	mutex   sync.Mutex
	buffer  []byte
	page    [4096]byte
	other   [4096]byte
	table   = map[uint64]uint64{}
	channel = make(chan uint64, 1)
)

// measure does 100 steps an operation, or 120 if this benchmark is named in SLOWED.
func measure(b *testing.B, name string, step func()) {
	b.Run(name, func(b *testing.B) {
		steps := 100
		if planted && strings.Contains(os.Getenv("SLOWED"), strings.TrimPrefix(b.Name(), "Benchmark")) {
			steps = 120
		}
		for b.Loop() {
			for range steps {
				step()
			}
		}
	})
}

func BenchmarkCompute(b *testing.B) {
	measure(b, "hash", func() { sum += uint64(sha256.Sum256(page[:64])[0]) })
	measure(b, "format", func() { buffer = strconv.AppendFloat(buffer[:0], 3.14159, 'g', -1, 64) })
	measure(b, "sort", func() { slices.Sort([]int{5, 2, 7, 1, 8, 3, 6, 4}) })
	measure(b, "copy", func() { other = page })
	measure(b, "map", func() { sum++; table[sum%64]++ })
}

func BenchmarkRuntime(b *testing.B) {
	measure(b, "atomic", func() { counter.Add(1) })
	measure(b, "mutex", func() { mutex.Lock(); sum++; mutex.Unlock() })
	measure(b, "channel", func() { channel <- sum; sum = <-channel })
	measure(b, "allocate", func() { buffer = make([]byte, 32) })
	measure(b, "syscall", func() { sum += uint64(os.Getppid()) })
}
