package cudatest

import (
	"slices"
	"unsafe"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/ffi"
)

// deviceOffset sets device addresses apart, so that a host address is never taken for one.
const deviceOffset = ^(^uintptr(0) >> 1)

type region struct {
	address uintptr // on the host
	bytes   []byte
	handle  uintptr // what frees it
}

func bytesAt(address, size uintptr) []byte { return unsafe.Slice(ffi.Pointer[byte](address), size) }

func (f *Fake) alloc(a cuda.Args) {
	f.unsafeCall()
	require(a[1] > 0, cuda.ErrInvalidValue)
	require(a[1] <= 1<<30, cuda.ErrOutOfMemory)
	f.current().healthy()
	r := &region{bytes: make([]byte, (a[1]+7)&^7)}
	r.address = uintptr(unsafe.Pointer(&r.bytes[0]))
	r.handle = r.address + deviceOffset
	f.memory = append(f.memory, r)
	put(a[0], r.handle)
}

func (f *Fake) register(a cuda.Args) {
	f.unsafeCall()
	require(a[1] > 0, cuda.ErrInvalidValue)
	for _, r := range f.memory {
		require(a[0]+a[1] <= r.address || r.address+uintptr(len(r.bytes)) <= a[0], cuda.ErrAlreadyRegistered)
	}
	f.current().healthy()
	f.memory = append(f.memory, &region{a[0], bytesAt(a[0], a[1]), a[0]})
}

func (f *Fake) devicePointer(a cuda.Args) {
	require(f.resolve(a[1]+deviceOffset, 1) != nil, cuda.ErrInvalidValue)
	put(a[0], a[1]+deviceOffset)
}

// free first waits for all work in the context, as real drivers may.
func (f *Fake) free(a cuda.Args) {
	f.unsafeCall()
	c := f.current()
	f.drain(c)
	i := slices.IndexFunc(f.memory, func(r *region) bool { return r.handle == a[0] })
	if i < 0 {
		panic(staleHandle(a[0]))
	}
	f.memory = slices.Delete(f.memory, i, i+1)
	c.healthy()
}

// resolve returns the memory at a device address, or nil if not all of it is mapped.
func (f *Fake) resolve(device, size uintptr) []byte {
	for _, r := range f.memory {
		if offset := device - deviceOffset - r.address; offset < uintptr(len(r.bytes)) && size <= uintptr(len(r.bytes))-offset {
			return r.bytes[offset : offset+size]
		}
	}
	return nil
}

// access is resolve for running work, which faults on a bad address.
func access[T byte | uint64 | float32](f *Fake, s *stream, device, count uint64) []T {
	var element T
	bytes := f.resolve(uintptr(device), uintptr(count)*unsafe.Sizeof(element))
	if bytes == nil {
		f.violate("the device touched %#x, which is not mapped", device)
		f.fault(s.context, cuda.ErrIllegalAddress)
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), count)
}

func (f *Fake) word(s *stream, device uint64) *uint64 {
	return unsafe.SliceData(access[uint64](f, s, device, 1))
}

func (f *Fake) copy(handle, dst, src, size uintptr) {
	s := f.target(handle)
	require(f.resolve(dst, size) != nil && f.resolve(src, size) != nil, cuda.ErrInvalidValue)
	f.submit(s, operation{
		args: [4]uint64{uint64(dst), uint64(src), uint64(size)},
		run: func(f *Fake, s *stream, op *operation) {
			copy(access[byte](f, s, op.args[0], op.args[2]), access[byte](f, s, op.args[1], op.args[2]))
		},
	})
}
