//go:build !amd64 && !arm64

package hsa

import "sync/atomic"

// Ring stores a packet's index in a doorbell's register, after all earlier stores.
func Ring(register *uint64, index uint64) { atomic.StoreUint64(register, index) }
