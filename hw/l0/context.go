package l0

import (
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
)

var (
	zeContextCreate    = declare(&required, "zeContextCreate")
	zeContextDestroy   = declare(&required, "zeContextDestroy")
	zeContextGetStatus = declare(&required, "zeContextGetStatus")
	zeMemAllocHost     = declare(&required, "zeMemAllocHost")
	zeMemFree          = declare(&required, "zeMemFree")
)

// A Context is a ze_context_handle_t. Lists, events and memory work together only within one.
type Context uintptr

// NewContext creates a context for all of the driver's devices.
func (d Driver) NewContext() (context Context, err error) {
	desc := &flagsDesc{header: header{stype: typeContext}}
	err = call(zeContextCreate, uintptr(d), uintptr(unsafe.Pointer(desc)), uintptr(unsafe.Pointer(&context)))
	return context, err
}

// Destroy frees the context, after everything in it.
func (c Context) Destroy() error { return call(zeContextDestroy, uintptr(c)) }

// Status fails if the context is lost.
func (c Context) Status() error {
	return check(zeContextGetStatus, zeContextGetStatus.Call(uintptr(c)))
}

// NewWords allocates host memory that the context's devices can write. It
// starts on a cache line and is zeroed.
func (c Context) NewWords(count int) ([]uint64, error) {
	const cacheLine = 64
	desc := &flagsDesc{header: header{stype: typeHostMemory}}
	var address uintptr
	err := call(zeMemAllocHost, uintptr(c), uintptr(unsafe.Pointer(desc)), uintptr(count)*8, cacheLine, uintptr(unsafe.Pointer(&address)))
	if err != nil {
		return nil, err
	}
	words := unsafe.Slice(ffi.Pointer[uint64](address), count)
	clear(words)
	return words, nil
}

// FreeWords frees what NewWords returned, once no list can still write to it.
func (c Context) FreeWords(words []uint64) error {
	return call(zeMemFree, uintptr(c), address(&words[0]))
}

// address is for words from NewWords, which the collector neither moves nor frees.
func address(word *uint64) uintptr { return uintptr(unsafe.Pointer(word)) }
