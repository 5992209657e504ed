//go:build !amd64 && !arm64

package hsa

import (
	"sync/atomic"

	"github.com/tidemark/tidemark/hw/aql"
)

// Ring stores a packet's index in a doorbell's register, after all earlier stores.
func Ring(register *uint64, index uint64) { atomic.StoreUint64(register, index) }

// Prefetch is a hint, which this architecture does without.
func Prefetch(*aql.Packet) {}
