package l0

import (
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
)

var (
	zeListCreateImmediate = declare(&required, "zeCommandListCreateImmediate")
	zeListDestroy         = declare(&required, "zeCommandListDestroy")
	zeListAppendSignal    = declare(&required, "zeCommandListAppendSignalEvent")
	zeListAppendWait      = declare(&required, "zeCommandListAppendWaitOnEvents")
	zeListAppendBarrier   = declare(&required, "zeCommandListAppendBarrier")
	zeListAppendTimestamp = declare(&required, "zeCommandListAppendWriteGlobalTimestamp")
	zeListAppendCopy      = declare(&required, "zeCommandListAppendMemoryCopy")
	zeListSynchronize     = declare(&optional, "zeCommandListHostSynchronize")
	zeListGetContext      = declare(&optional, "zeCommandListGetContextHandle")
	zeListGetDevice       = declare(&optional, "zeCommandListGetDeviceHandle")
	zeListIsImmediate     = declare(&optional, "zeCommandListIsImmediate")
	zeListGetFlags        = declare(&optional, "zeCommandListImmediateGetFlags")
	zeListGetMode         = declare(&optional, "zeCommandListImmediateGetMode")
	zeListGetPriority     = declare(&optional, "zeCommandListImmediateGetPriority")
)

// A List is the ze_command_list_handle_t of an immediate command list. Where
// an append takes an event to signal, zero is none.
type List uintptr

// ListOptions say what kind of list to create.
type ListOptions struct {
	Group    uint32 // as from Device.ComputeGroup
	Flags    ListFlags
	Mode     Mode
	Priority Priority
}

// NewList creates an immediate command list.
func (c Context) NewList(device Device, o ListOptions) (list List, err error) {
	desc := &queueDesc{header: header{stype: typeQueue}, ordinal: o.Group, flags: o.Flags, mode: o.Mode, priority: o.Priority}
	err = call(zeListCreateImmediate, uintptr(c), uintptr(device), uintptr(unsafe.Pointer(desc)), uintptr(unsafe.Pointer(&list)))
	return list, err
}

// Destroy frees the list, once its commands have finished.
func (l List) Destroy() error { return call(zeListDestroy, uintptr(l)) }

// Synchronize waits for at most timeout, and reports whether every command has finished.
func (l List) Synchronize(timeout time.Duration) (bool, error) {
	if zeListSynchronize.Address == 0 {
		return false, call(zeListSynchronize)
	}
	return checkReady(zeListSynchronize, zeListSynchronize.Call(uintptr(l), uintptr(max(timeout, 0))))
}

// Signal appends a signal. On an out-of-order list it may pass earlier commands.
func (l List) Signal(signal Event) error {
	return check(zeListAppendSignal, zeListAppendSignal.Call(uintptr(l), uintptr(signal)))
}

// MaxWaits is the most events that Barrier and Wait take.
const MaxWaits = len(ffi.Frame{}.Words)

// Barrier appends a command that all later ones wait for. It runs after the
// waits or, if there are none or the list is in order, after all earlier commands.
func (l List) Barrier(signal Event, waits ...Event) error {
	return appendWaiting(zeListAppendBarrier, waits, uintptr(l), uintptr(signal))
}

// Wait makes later commands wait for the events.
func (l List) Wait(events ...Event) error { return appendWaiting(zeListAppendWait, events, uintptr(l)) }

// appendWaiting calls f with args, then the count and the address of the waits.
func appendWaiting(f *ffi.Func, waits []Event, args ...uintptr) error {
	if len(waits) > MaxWaits {
		return check(f, uintptr(UnsupportedSize))
	}
	frame := ffi.NewFrame()
	defer frame.Free()
	var first uintptr
	for i, event := range waits {
		frame.Words[i], first = uint64(event), frame.Address(0)
	}
	all := append(make([]uintptr, 0, 4), args...)
	return check(f, frame.Call(*f, append(all, uintptr(len(waits)), first)...))
}

// Timestamp appends a write of the device's global clock to a word from NewWords.
func (l List) Timestamp(word *uint64, signal Event) error {
	return check(zeListAppendTimestamp, zeListAppendTimestamp.Call(uintptr(l), address(word), uintptr(signal), 0, 0))
}

// Copy appends a copy between words from NewWords, to start after the waits. It allocates.
func (l List) Copy(to, from []uint64, signal Event, waits ...Event) error {
	var first *Event
	if len(waits) > 0 {
		first = &waits[0]
	}
	return call(zeListAppendCopy, uintptr(l), address(&to[0]), address(&from[0]), uintptr(min(len(to), len(from)))*8,
		uintptr(signal), uintptr(len(waits)), uintptr(unsafe.Pointer(first)))
}

func describe[T any](f *ffi.Func, l List) (fact T, err error) {
	err = call(f, uintptr(l), uintptr(unsafe.Pointer(&fact)))
	return fact, err
}

// Context returns the list's context. This and the next methods fail as
// UnsupportedFeature or Uninitialized on a driver or loader that predates them.
func (l List) Context() (Context, error) { return describe[Context](zeListGetContext, l) }

// Device returns the list's device.
func (l List) Device() (Device, error) { return describe[Device](zeListGetDevice, l) }

// Immediate reports whether the handle is that of an immediate list.
func (l List) Immediate() (bool, error) {
	immediate, err := describe[uint8](zeListIsImmediate, l)
	return immediate != 0, err
}

// Flags returns the flags that the list was created with.
func (l List) Flags() (ListFlags, error) { return describe[ListFlags](zeListGetFlags, l) }

// Mode returns the mode that the list was created with.
func (l List) Mode() (Mode, error) { return describe[Mode](zeListGetMode, l) }

// Priority returns the priority that the list was created with.
func (l List) Priority() (Priority, error) { return describe[Priority](zeListGetPriority, l) }
