package cuda

import (
	"bytes"
	"errors"
	"runtime"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
)

// A Device is a CUdevice or a hipDevice_t.
type Device int32

// A ContextHandle is a CUcontext or a hipCtx_t.
type ContextHandle uintptr

// A Thread is an OS thread. Each has a current context and a capture mode.
type Thread int

// DeviceCount is the number of GPUs.
func (d *Driver) DeviceCount() (int, error) {
	count, err := d.get(DeviceGetCount, 0)
	return int(int32(count)), err
}

// Device returns the GPU with that ordinal.
func (d *Driver) Device(ordinal int) (Device, error) {
	if int(int32(ordinal)) != ordinal {
		return 0, d.check(DeviceGet, ErrInvalidDevice)
	}
	device, err := d.get(DeviceGet, 0, uintptr(ordinal))
	return Device(device), err
}

// DeviceName is the GPU's product name.
func (d *Driver) DeviceName(device Device) (string, error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	text := (*[unsafe.Sizeof(frame.Words)]byte)(unsafe.Pointer(&frame.Words))[:]
	clear(text)
	err := d.call(DeviceGetName, frame.Address(0), uintptr(len(text)), uintptr(device))
	name, _, _ := bytes.Cut(text, []byte{0})
	return string(name), err
}

// CurrentContext is the calling thread's context, or zero.
func (d *Driver) CurrentContext() (ContextHandle, error) {
	handle, err := d.get(CtxGetCurrent, 0)
	return ContextHandle(handle), err
}

// A Context is a driver's context on one GPU. HIP has one for each GPU.
type Context struct {
	*Driver
	GPU     Device
	Handle  ContextHandle
	release func() error // nil if the context is someone else's
}

// PrimaryContext retains the context that CUDA's runtime uses on a GPU.
func (d *Driver) PrimaryContext(ordinal int) (*Context, error) {
	device, err := d.Device(ordinal)
	if err != nil {
		return nil, err
	}
	handle, err := d.get(PrimaryCtxRetain, 0, uintptr(device))
	if err != nil {
		return nil, err
	}
	release := func() error { return d.call(PrimaryCtxRelease, uintptr(device)) }
	return &Context{d, device, ContextHandle(handle), release}, nil
}

// NewContext creates a context that is not the primary one, and current nowhere.
func (d *Driver) NewContext(ordinal int) (*Context, error) {
	device, err := d.Device(ordinal)
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := d.get(CtxCreate, 0, 0, uintptr(device))
	if err != nil {
		return nil, err
	}
	release := func() error { return d.call(CtxDestroy, handle) }
	if _, err := d.get(CtxPop, 0); err != nil {
		return nil, errors.Join(err, release())
	}
	return &Context{d, device, ContextHandle(handle), release}, nil
}

// BorrowContext wraps a CUDA context that stays the caller's.
func (d *Driver) BorrowContext(handle ContextHandle) (*Context, error) {
	if d.api == HIP {
		return nil, d.check(CtxPush, ErrNotSupported)
	}
	if err := d.plausible(CtxPush, uintptr(handle)); err != nil {
		return nil, err
	}
	c := &Context{Driver: d, Handle: handle}
	device, err := c.get(CtxGetDevice, 0)
	if err != nil {
		return nil, err
	}
	c.GPU = Device(device)
	return c, nil
}

// Close gives up the context, unless it was borrowed. Call it once.
func (c *Context) Close() error {
	if c.release == nil {
		return nil
	}
	return c.relaxed(c.release)
}

// A Scope is a stretch of one goroutine during which a context is current.
type Scope struct {
	driver   *Driver
	previous uintptr // HIP's current device
}

// Enter locks the goroutine to its thread and makes c current until Leave.
func (c *Context) Enter() (Scope, error) {
	runtime.LockOSThread()
	scope := Scope{driver: c.Driver}
	var err error
	if c.api == CUDA {
		err = c.Driver.call(CtxPush, uintptr(c.Handle))
	} else if scope.previous, err = c.Driver.get(CtxGetDevice, 0); err == nil {
		// HIP's own pop does not restore the thread's device.
		err = c.Driver.call(SetDevice, uintptr(c.GPU))
	}
	if err != nil {
		runtime.UnlockOSThread()
	}
	return scope, err
}

// Leave restores the thread's context and unlocks the thread.
func (s Scope) Leave() error {
	defer runtime.UnlockOSThread()
	if s.driver.api == HIP {
		return s.driver.call(SetDevice, s.previous)
	}
	_, err := s.driver.get(CtxPop, 0)
	return err
}

// Do runs fn with c current, on a thread whose calls cannot invalidate the
// capture of a stream that they do not name.
func (c *Context) Do(fn func() error) error {
	return c.relaxed(func() error {
		scope, err := c.Enter()
		if err != nil {
			return err
		}
		return errors.Join(fn(), scope.Leave())
	})
}

func (c *Context) call(call Call, args ...uintptr) error {
	return c.Do(func() error { return c.Driver.call(call, args...) })
}

func (c *Context) get(call Call, at int, args ...uintptr) (result uintptr, err error) {
	err = c.Do(func() (err error) {
		result, err = c.Driver.get(call, at, args...)
		return err
	})
	return result, err
}

// create makes an object. If only the thread's state could not be restored, it frees that again.
func (c *Context) create(call, free Call, args ...uintptr) (uintptr, error) {
	handle, err := c.get(call, 0, args...)
	if err != nil && handle != 0 {
		return 0, errors.Join(err, c.call(free, handle))
	}
	return handle, err
}

// PriorityRange returns the bounds of stream priorities. The greatest priority
// is the lowest number.
func (c *Context) PriorityRange() (least, greatest int, err error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	err = c.call(CtxGetPriorityRange, frame.Address(0), frame.Address(1))
	return int(int32(frame.Words[0])), int(int32(frame.Words[1])), err
}
