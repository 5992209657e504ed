//go:build amd64 || arm64

package hsa

// Ring stores a packet's index in a doorbell's register, after all earlier
// stores. Go's atomic store will not do: on amd64 it also reads the register.
//
//go:noescape
func Ring(register *uint64, index uint64)
