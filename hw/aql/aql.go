// Package aql describes packets of the HSA Architected Queuing Language.
//
// A producer owns a slot from its reservation until it publishes the header.
// The processor owns it from then until the read index has passed it.
package aql

import (
	"structs"
	"sync/atomic"
	"unsafe"
)

// A Packet is one 64-byte slot of a ring.
type Packet struct {
	_ structs.HostLayout
	// Header is written last, with release order, by Publish.
	Header Header
	Extra  uint32
	// Args holds a barrier-AND's dependencies in its first five words, or a
	// barrier-value's signal, value, mask and condition in its first four.
	Args       [6]uint64
	Completion Signal
}

var _ [64]byte = [unsafe.Sizeof(Packet{})]byte{}

// A Signal is a signal's handle. The null handle is never completed, and counts as met.
type Signal uint64

// BarrierDependencies is how many signals a barrier-AND waits for.
const BarrierDependencies = 5

// A Header is the first 32 bits of a packet: the header proper, and 16 bits that depend on its type.
type Header uint32

// Packet types, and the header of AMD's barrier-value packet.
const (
	VendorSpecific Header = 0
	Invalid        Header = 1
	KernelDispatch Header = 2
	BarrierAnd     Header = 3
	AgentDispatch  Header = 4
	BarrierOr      Header = 5

	BarrierValue = VendorSpecific | 2<<16
)

// Barrier makes a packet wait for all earlier ones.
const Barrier Header = 1 << 8

// Where the fence scopes lie in a header.
const (
	AcquireShift = 9
	ReleaseShift = 11
)

// A Scope is the reach of a fence.
type Scope uint8

// The fence scopes.
const (
	ScopeNone Scope = iota
	ScopeAgent
	ScopeSystem
)

// Type returns the packet's type.
func (h Header) Type() Header { return h & 0xff }

// Kind returns the type, and for a vendor's packet its format too.
func (h Header) Kind() Header {
	if h.Type() == VendorSpecific {
		return h & 0xff0000
	}
	return h.Type()
}

// Acquire returns the scope of the fence before the packet.
func (h Header) Acquire() Scope { return Scope(h >> AcquireShift & 3) }

// Release returns the scope of the fence after the packet.
func (h Header) Release() Scope { return Scope(h >> ReleaseShift & 3) }

// Widen raises both fences to at least scope.
func (h Header) Widen(scope Scope) Header {
	return h&^(0xf<<AcquireShift) | Header(max(h.Acquire(), scope))<<AcquireShift | Header(max(h.Release(), scope))<<ReleaseShift
}

// A Condition is how a barrier-value compares its signal with its value.
type Condition uint32

// The conditions.
const (
	Equal Condition = iota
	Unequal
	Less
	AtLeast
)

// Holds applies the condition.
func (c Condition) Holds(signal, value int64) bool {
	switch c {
	case Equal:
		return signal == value
	case Unequal:
		return signal != value
	case Less:
		return signal < value
	}
	return signal >= value
}

// FromBytes reads a packet that a user wrote.
func FromBytes(bytes *[64]byte) (packet Packet) {
	*(*[64]byte)(unsafe.Pointer(&packet)) = *bytes
	return packet
}

// Publish copies a packet into the slot, and hands it to the processor.
func (p *Packet) Publish(packet *Packet) {
	p.Extra, p.Args, p.Completion = packet.Extra, packet.Args, packet.Completion
	p.StoreHeader(packet.Header)
}

// StoreHeader is the release that LoadHeader acquires.
func (p *Packet) StoreHeader(header Header) { atomic.StoreUint32((*uint32)(&p.Header), uint32(header)) }

// LoadHeader reads the header of a slot that may be published at any time.
func (p *Packet) LoadHeader() Header { return Header(atomic.LoadUint32((*uint32)(&p.Header))) }
