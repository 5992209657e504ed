package cuda

import "math"

// A Stream is a CUstream or a hipStream_t.
type Stream uintptr

// The default streams belong to the calling thread's context, so calls that
// name them must stand between [Context.Enter] and Leave.
const (
	NullStream      Stream = 0 // the legacy stream, in the symbols bound here
	LegacyStream    Stream = 1
	PerThreadStream Stream = 2
)

// IsDefault reports whether s is one of the default streams.
func (s Stream) IsDefault() bool { return s <= PerThreadStream }

// StreamFlags are given when a stream is created.
type StreamFlags uint32

// StreamNonBlocking keeps a stream from synchronizing with the legacy stream.
const StreamNonBlocking StreamFlags = 1

// NewStream creates a stream. A lower number is a greater priority, zero is
// the default, and the driver clamps what is out of range.
func (c *Context) NewStream(flags StreamFlags, priority int) (Stream, error) {
	priority = min(max(priority, math.MinInt32), math.MaxInt32)
	stream, err := c.create(StreamCreate, StreamDestroy, uintptr(flags), uintptr(priority))
	return Stream(stream), err
}

// DestroyStream frees a stream once its work has finished, without waiting.
func (c *Context) DestroyStream(s Stream) error { return c.call(StreamDestroy, uintptr(s)) }

// Owns reports whether s is a stream of c. Releases of HIP that cannot tell a
// stream's GPU say yes to every valid stream.
func (c *Context) Owns(s Stream) (bool, error) {
	if s.IsDefault() {
		return true, nil
	}
	if err := c.plausible(StreamGetFlags, uintptr(s)); err != nil {
		return false, err
	}
	switch {
	case c.Has(StreamGetCtx):
		handle, err := c.get(StreamGetCtx, 1, uintptr(s))
		return err == nil && ContextHandle(handle) == c.Handle, err
	case c.Has(StreamGetDevice):
		device, err := c.get(StreamGetDevice, 1, uintptr(s))
		return err == nil && Device(device) == c.GPU, err
	}
	_, err := c.get(StreamGetFlags, 1, uintptr(s))
	return err == nil, err
}

// Priority is the priority that a stream runs at.
func (c *Context) Priority(s Stream) (int, error) {
	priority, err := c.get(StreamGetPriority, 1, uintptr(s))
	return int(int32(priority)), err
}

// QueryStream reports whether all of the stream's work has finished.
func (d *Driver) QueryStream(s Stream) (bool, error) { return d.query(StreamQuery, uintptr(s)) }

// QueryStreamRelaxed is QueryStream between Relax and Restore. It still invalidates a capture of s.
func (d *Driver) QueryStreamRelaxed(s Stream) (bool, error) {
	return d.queryRelaxed(StreamQuery, uintptr(s))
}

// SynchronizeStream waits for all of the stream's work.
func (d *Driver) SynchronizeStream(s Stream) error { return d.call(StreamSynchronize, uintptr(s)) }

const attributeValueOps = 122

// HasValueOps reports whether the GPU can do WriteValue and WaitValue. HIP always can, by a kernel.
func (d *Driver) HasValueOps(gpu Device) (bool, error) {
	if d.api == HIP {
		return true, nil
	}
	has, err := d.get(DeviceGetAttribute, 0, attributeValueOps, uintptr(gpu))
	return int32(has) != 0, err
}

// WriteValue has the stream store a word after its earlier work, whose writes
// it releases to the system.
func (d *Driver) WriteValue(s Stream, word DevicePtr, value uint64) error {
	return d.call(StreamWriteValue, uintptr(s), uintptr(word), uintptr(value), 0)
}

const waitAtLeast = 0

// WaitValue holds the stream's later work until a word is at least value.
func (d *Driver) WaitValue(s Stream, word DevicePtr, value uint64) error {
	const mask = ^uintptr(0) // only HIP reads it
	return d.call(StreamWaitValue, uintptr(s), uintptr(word), uintptr(value), waitAtLeast, mask)
}
