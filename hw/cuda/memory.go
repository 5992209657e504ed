package cuda

import (
	"errors"
	"os"
	"sync"
	"unsafe"
)

// A DevicePtr is an address as the GPU sees it.
type DevicePtr uintptr

// Alloc allocates device memory.
func (c *Context) Alloc(bytes int) (DevicePtr, error) {
	address, err := c.create(MemAlloc, MemFree, uintptr(bytes))
	return DevicePtr(address), err
}

// Free frees device memory. It may wait for all work in the context.
func (c *Context) Free(p DevicePtr) error { return c.call(MemFree, uintptr(p)) }

const (
	registerPortable = 1
	registerMapped   = 2
)

// HostMemory is host memory that the GPU can read and write.
type HostMemory struct {
	// Words may be used after Close too, if NewHostMemory made them.
	Words   []uint64
	base    DevicePtr
	context *Context
}

// registered keeps memory from the collector for as long as a GPU may write it.
var registered sync.Map // of *HostMemory

// NewHostMemory registers zeroed words on the Go heap, on pages of their own.
func (c *Context) NewHostMemory(words int) (*HostMemory, error) {
	if words <= 0 {
		return nil, c.check(HostRegister, ErrInvalidValue)
	}
	page := os.Getpagesize() / 8
	whole := (words + page - 1) / page * page
	room := make([]uint64, whole+page)
	skip := int(-address(room) / 8 % uintptr(page))
	m, err := c.Register(room[skip : skip+whole])
	if err != nil {
		return nil, err
	}
	m.Words = m.Words[:words:words]
	return m, nil
}

// Register maps the caller's memory, which must stay valid until Close, for the GPU.
func (c *Context) Register(words []uint64) (*HostMemory, error) {
	m := &HostMemory{Words: words, context: c}
	var mapped bool
	err := c.Do(func() error {
		host := address(words)
		if err := c.Driver.call(HostRegister, host, uintptr(8*len(words)), registerPortable|registerMapped); err != nil {
			return err
		}
		mapped = true
		registered.Store(m, nil)
		base, err := c.Driver.get(HostGetDevicePointer, 0, host, 0)
		m.base = DevicePtr(base)
		return err
	})
	switch {
	case err == nil:
		return m, nil
	case mapped:
		return nil, errors.Join(err, m.Close())
	}
	return nil, err
}

// Address is where the GPU sees Words[word].
func (m *HostMemory) Address(word int) DevicePtr { return m.base + DevicePtr(8*word) }

// Close takes the memory from the GPU. It may wait for all work in the context.
func (m *HostMemory) Close() error {
	err := m.context.call(HostUnregister, address(m.Words))
	if err == nil {
		registered.Delete(m)
	}
	return err
}

// CopyToDevice has the stream copy all of src to dst.
func (d *Driver) CopyToDevice(s Stream, dst DevicePtr, src *HostMemory) error {
	return d.call(CopyToDevice, uintptr(dst), address(src.Words), uintptr(8*len(src.Words)), uintptr(s))
}

// CopyToHost has the stream fill dst from src.
func (d *Driver) CopyToHost(s Stream, dst *HostMemory, src DevicePtr) error {
	return d.call(CopyToHost, address(dst.Words), uintptr(src), uintptr(8*len(dst.Words)), uintptr(s))
}

// address is stable only for memory that is not on a goroutine's stack.
func address[T uint64 | byte](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }
