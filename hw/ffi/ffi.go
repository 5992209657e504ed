// Package ffi calls C functions in shared libraries without cgo and without
// allocating. Every vendor binding in hw is built on it.
package ffi

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Library is a loaded shared library. It is never unloaded: drivers keep
// threads of their own.
type Library struct {
	name   string
	handle uintptr
}

// Load opens the first of the named libraries that loads.
func Load(names ...string) (*Library, error) {
	var errs []error
	for _, name := range names {
		handle, err := dlopen(name)
		if err == nil {
			return &Library{name: name, handle: handle}, nil
		}
		errs = append(errs, fmt.Errorf("load %s: %w", name, err))
	}
	return nil, errors.Join(errs...)
}

// Func looks up a function.
func (l *Library) Func(symbol string) (Func, error) {
	address, err := dlsym(l.handle, symbol)
	if err != nil {
		return Func{}, fmt.Errorf("find %s in %s: %w", symbol, l.name, err)
	}
	return Func{Name: symbol, Address: address}, nil
}

// A Func is a C function whose arguments and result are integers or pointers.
// A C int result must be converted through int32: its upper half is junk.
type Func struct {
	Name    string
	Address uintptr // zero if the library lacks the function
}

// Call calls f without allocating. An argument may point into a [Frame] that
// is freed after the call, and into no other Go memory.
func (f Func) Call(args ...uintptr) (result uintptr) {
	result, _, _ = purego.SyscallN(f.Address, *unescaped(&args)...)
	return result
}

// unescaped hides p from escape analysis. SyscallN copies its arguments and keeps
// none, but its pragma would move them to the heap. Being nosplit, this cannot move the stack.
//
//go:nosplit
func unescaped(p *[]uintptr) *[]uintptr {
	address := uintptr(unsafe.Pointer(p))
	return *(**[]uintptr)(unsafe.Pointer(&address))
}

// CallPtr calls f and keeps alive each argument that is written as
// uintptr(unsafe.Pointer(p)) in the call itself. It allocates.
//
//go:uintptrescapes
func (f Func) CallPtr(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(f.Address, args...)
	return result
}

// A Frame is reusable heap memory for calls on hot paths that pass arrays or
// out-parameters. One goroutine owns it between NewFrame and Free.
type Frame struct {
	// Words is scratch that C may read and write. It starts with old contents.
	Words [16]uint64
}

var frames = sync.Pool{New: func() any { return new(Frame) }}

// NewFrame takes a frame from a pool.
func NewFrame() *Frame { return frames.Get().(*Frame) }

// Free returns the frame to the pool.
func (r *Frame) Free() { frames.Put(r) }

// Address is the address of Words[word], to pass to a call.
func (r *Frame) Address(word int) uintptr { return uintptr(unsafe.Pointer(&r.Words[word])) }

// Call calls f, and keeps the frame alive meanwhile.
func (r *Frame) Call(f Func, args ...uintptr) uintptr {
	defer runtime.KeepAlive(r)
	return f.Call(args...)
}

// Pointer turns the address of foreign memory into a pointer.
func Pointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }
