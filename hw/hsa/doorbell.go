//go:build amd64 || arm64

package hsa

import "github.com/tidemark/tidemark/hw/aql"

// Ring stores a packet's index in a doorbell's register, after all earlier
// stores. Go's atomic store will not do: on amd64 it also reads the register.
//
//go:noescape
func Ring(register *uint64, index uint64)

// Prefetch starts to fetch a slot for writing. The GPU wrote it last, so it is in no cache.
//
//go:noescape
func Prefetch(slot *aql.Packet)
