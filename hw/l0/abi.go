package l0

import (
	"fmt"
	"structs"
	"unsafe"
)

// A Version is a ze_api_version_t.
type Version uint32

// The versions that added what this package uses.
const (
	VersionInOrderLists  Version = 1<<16 | 7
	VersionCounterEvents Version = 1<<16 | 15
)

func (v Version) String() string { return fmt.Sprintf("%d.%d", v>>16, v&0xffff) }

// The extensions that offered counter-based events before VersionCounterEvents.
const (
	ExtensionCounterPools  = "ZE_experimental_event_pool_counter_based"
	ExtensionCounterEvents = "ZEX_counter_based_event"
)

// ListFlags are ze_command_queue_flags_t.
type ListFlags uint32

// InOrder makes each command of a list wait for the one before it.
const InOrder ListFlags = 2

// A Mode is a ze_command_queue_mode_t.
type Mode uint32

// An append to a Synchronous list returns when its command has finished.
const (
	Synchronous  Mode = 1
	Asynchronous Mode = 2
)

// A Priority is a ze_command_queue_priority_t.
type Priority uint32

// The priorities of a list.
const (
	PriorityNormal Priority = iota
	PriorityLow
	PriorityHigh
)

// A Scope is a ze_event_scope_flags_t: the caches that a signal flushes or a wait invalidates.
type Scope uint32

// The scopes. Zero orders commands within one list only.
const (
	ScopeDevice Scope = 2
	ScopeHost   Scope = 4
)

type structureType uint32

const (
	typeContext          structureType = 0xd
	typeQueueGroup       structureType = 0x6
	typeQueue            structureType = 0xe
	typeEventPool        structureType = 0x10
	typeEvent            structureType = 0x11
	typeHostMemory       structureType = 0x16
	typeDeviceProperties structureType = 0x20006 // the one whose timer resolution is in Hz
	typeCounterPool      structureType = 0x20014
	typeInitDrivers      structureType = 0x20021
	typeCounterEvent     structureType = 0x2003a
	typeCounterEventZex  structureType = 0x3001c
)

const (
	initGPUOnly        = 1
	driverTypeGPU      = 1
	deviceTypeGPU      = 1
	queueGroupCompute  = 1
	poolHostVisible    = 1
	counterImmediate   = 1
	counterHostVisible = 4
)

// A handleType is a zel_handle_type_t.
type handleType uintptr

const (
	handleDriver handleType = 0
	handleList   handleType = 4
)

// A header opens every descriptor. Next chains a descriptor that extends it.
type header struct {
	_     structs.HostLayout
	stype structureType
	next  unsafe.Pointer
}

// flagsDesc is each of the descriptors that hold only flags.
type flagsDesc struct {
	_ structs.HostLayout
	header
	flags uint32
}

type queueDesc struct {
	_ structs.HostLayout
	header
	ordinal, index uint32
	flags          ListFlags
	mode           Mode
	priority       Priority
}

type poolDesc struct {
	_ structs.HostLayout
	header
	flags, count uint32
}

type eventDesc struct {
	_ structs.HostLayout
	header
	index        uint32
	signal, wait Scope
}

type counterEventDesc struct {
	_ structs.HostLayout
	header
	flags        uint32
	signal, wait Scope
}

type extensionProperties struct {
	_    structs.HostLayout
	name [256]byte
	_    uint32
}

type queueGroupProperties struct {
	_ structs.HostLayout
	header
	flags uint32
	_     uintptr
	_     uint32
}

type deviceProperties struct {
	_ structs.HostLayout
	header
	deviceType      uint32
	_               [5]uint32
	_               uint64
	_               [7]uint32
	timerResolution uint64
	timestampBits   uint32
	_               uint32
	uuid            [16]byte
	name            [256]byte
}
