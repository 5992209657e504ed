//go:build !race

package usage

// Race says that the race detector is on. It allocates, and makes sync.Pool drop items.
const Race = false
