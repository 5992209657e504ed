// Package ring holds the lock-free containers under tidemark's pools: a slab of
// indexed nodes, free lists over it, and a window of entries in flight.
//
// Each of them packs an [Index] and a sync cycle into one atomic word. The
// cycle changes whenever the word is reused, so a stale reader is told from a
// live one without a lock. It has 40 bits: the containers are right unless one
// goroutine stalls between two instructions while others complete 2^40
// operations on the same word.
package ring

// An Index names a node of a [Slab]. The zero Index names none, nor does any below [MinIndex].
type Index uint32

const (
	indexBits = 24
	cycleBits = 64 - indexBits

	// MinIndex is the lowest index of a node.
	MinIndex = chunkSize
	// MaxIndex is the highest.
	MaxIndex = 1<<indexBits - 1
)

// A Stamp is an index together with a cycle.
type Stamp uint64

// NewStamp keeps the low 40 bits of cycle.
func NewStamp(cycle uint64, index Index) Stamp { return Stamp(cycle<<indexBits | uint64(index)) }

// Index returns the stamp's index.
func (s Stamp) Index() Index { return Index(s & MaxIndex) }

// Cycle returns the stamp's cycle.
func (s Stamp) Cycle() uint64 { return uint64(s >> indexBits) }

// In reports whether the stamp is of that cycle.
func (s Stamp) In(cycle uint64) bool { return s&^MaxIndex == NewStamp(cycle, 0) }

// Next returns a stamp of index in the following cycle.
func (s Stamp) Next(index Index) Stamp { return (s | MaxIndex) + 1 + Stamp(index) }

// AtLeast widens a truncated counter: it returns the first value from floor
// upwards whose low bits are those of low.
func AtLeast(floor, low uint64, bits uint) uint64 { return floor + (low-floor)&(1<<bits-1) }

// AtMost returns the first value from ceiling downwards whose low bits are those of low.
func AtMost(ceiling, low uint64, bits uint) uint64 { return ceiling - (ceiling-low)&(1<<bits-1) }
