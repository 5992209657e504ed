package ffi

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// The reason for a failure is kept per thread, and purego fetches it in a second call.

func dlopen(name string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func dlsym(library uintptr, symbol string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlsym(library, symbol)
}
