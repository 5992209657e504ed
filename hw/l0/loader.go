// Package l0 binds the part of oneAPI Level Zero that deals with immediate
// command lists and events. It holds no policy.
//
// Call Drivers first: it loads the library that every handle's methods use.
// Appends, queries, host signals and resets do not allocate. The API's rules on
// threads are the caller's to keep: appends to one list must not overlap, nor
// creations in one pool, nor any call with the destruction of its object.
package l0

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
)

// required holds the functions of API 1.0, and optional those that came later.
var required, optional []*ffi.Func

func declare(table *[]*ffi.Func, symbol string) *ffi.Func {
	f := &ffi.Func{Name: symbol}
	*table = append(*table, f)
	return f
}

var (
	zeInit                   = declare(&required, "zeInit")
	zeDriverGet              = declare(&required, "zeDriverGet")
	zeInitDrivers            = declare(&optional, "zeInitDrivers")
	zelLoaderTranslateHandle = declare(&optional, "zelLoaderTranslateHandle")
)

var load = sync.OnceValue(func() error {
	library, err := ffi.Load("libze_loader.so.1")
	if err != nil {
		return err
	}
	for _, f := range required {
		if *f, err = library.Func(f.Name); err != nil {
			return err
		}
	}
	for _, f := range optional {
		if found, err := library.Func(f.Name); err == nil {
			*f = found
		}
	}
	return nil
})

// call calls f, which the loader may lack. Like ffi.Func.CallPtr it keeps alive
// the pointers that are converted in its arguments, and allocates.
//
//go:uintptrescapes
func call(f *ffi.Func, args ...uintptr) error {
	if f.Address == 0 {
		return check(f, uintptr(UnsupportedFeature))
	}
	return check(f, f.CallPtr(args...))
}

// enumerate makes the two calls that fetch a list: for its length, and for its items.
func enumerate[T any](blank T, fetch func(count *uint32, items *T) error) ([]T, error) {
	var count uint32
	if err := fetch(&count, nil); err != nil || count == 0 {
		return nil, err
	}
	items := make([]T, count)
	for i := range items {
		items[i] = blank
	}
	if err := fetch(&count, &items[0]); err != nil {
		return nil, err
	}
	return items[:count], nil
}

// Drivers loads the Level Zero loader and returns its GPU drivers, always in the same order.
func Drivers() ([]Driver, error) {
	drivers, err := driversOnce()
	return slices.Clone(drivers), err
}

// The loader probes every driver anew for each call, so it is asked once.
var driversOnce = sync.OnceValues(findDrivers)

func findDrivers() ([]Driver, error) {
	if err := load(); err != nil {
		return nil, err
	}
	desc := &flagsDesc{header: header{stype: typeInitDrivers}, flags: driverTypeGPU}
	drivers, err := enumerate(0, func(count *uint32, drivers *Driver) error {
		return call(zeInitDrivers, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(drivers)), uintptr(unsafe.Pointer(desc)))
	})
	// Loaders say either of these when no driver is new enough for zeInitDrivers.
	if !errors.Is(err, UnsupportedFeature) && !errors.Is(err, Uninitialized) {
		return drivers, err
	}
	if err := call(zeInit, initGPUOnly); err != nil {
		return nil, err
	}
	return enumerate(0, func(count *uint32, drivers *Driver) error {
		return call(zeDriverGet, uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(drivers)))
	})
}

// unwrap returns the driver's own handle for one that the loader may have
// wrapped. Functions found by look-up bypass the loader, and need that.
func unwrap[H ~uintptr](kind handleType, handle H) (own H, err error) {
	err = call(zelLoaderTranslateHandle, uintptr(kind), uintptr(handle), uintptr(unsafe.Pointer(&own)))
	return own, err
}
