package pool

import (
	"fmt"
	"math/bits"
)

// Flags adjust an event, a mark or one call. Zero is untimed, with a system-scope release.
type Flags uint32

// The flags, and the calls that take them. At most one of the three scopes may
// be set; a scope given to Record replaces the event's for that record.
const (
	Timing          Flags = 1 << iota // NewEvent: each record has a stamp
	Blocking                          // NewEvent, Mark: waits sleep without spinning
	Interprocess                      // NewEvent: it can be exported; not with Timing
	ReleaseToDevice                   // NewEvent, Mark, Record: earlier writes become visible to the device only
	ReleaseToSystem                   // NewEvent, Mark, Record: earlier writes become visible to the host too
	NoFence                           // NewEvent, Mark, Record: order only, with no promise about writes
	External                          // Record, Block: under capture, become a node of the graph
)

// uncaptured has a capture refuse a record, and not get it. No call takes it from a user.
const uncaptured Flags = 1 << 16

const (
	scopeFlags  = ReleaseToDevice | ReleaseToSystem | NoFence
	eventFlags  = scopeFlags | Timing | Blocking | Interprocess
	markFlags   = scopeFlags | Blocking
	recordFlags = scopeFlags | External
)

func merge(list []Flags) (all Flags) {
	for _, flags := range list {
		all |= flags
	}
	return all
}

func (f Flags) check(call string, allowed Flags) error {
	if f == 0 {
		return nil
	}
	return f.checkSet(call, allowed)
}

func (f Flags) checkSet(call string, allowed Flags) error {
	switch {
	case f&^allowed != 0:
		return fmt.Errorf("%w: %s does not take %#x", ErrInvalidFlags, call, uint32(f&^allowed))
	case bits.OnesCount32(uint32(f&scopeFlags)) > 1:
		return fmt.Errorf("%w: %s got more than one scope", ErrInvalidFlags, call)
	case f&Interprocess != 0 && f&Timing != 0:
		return fmt.Errorf("%w: Interprocess with Timing", ErrInvalidFlags)
	}
	return nil
}

func (f Flags) scope() Scope {
	switch {
	case f&NoFence != 0:
		return ScopeNone
	case f&ReleaseToDevice != 0:
		return ScopeDevice
	}
	return ScopeSystem
}

// describe fills need in place: a copy would wait for these narrow stores.
func (f Flags) describe(need *Need) {
	need.Scope, need.Timed, need.Blocking = f.scope(), f&Timing != 0, f&Blocking != 0
}

func (f Flags) need() (need Need) {
	f.describe(&need)
	return need
}
