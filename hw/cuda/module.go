package cuda

import (
	"runtime"

	"github.com/tidemark/tidemark/hw/ffi"
)

// A Module is loaded device code.
type Module uintptr

// A Function is a kernel of a module.
type Function uintptr

// LoadModule loads PTX, or a binary for the GPU.
func (c *Context) LoadModule(image string) (Module, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	module, err := c.create(ModuleLoad, ModuleUnload, cString(&pinner, image))
	return Module(module), err
}

// UnloadModule frees a module.
func (c *Context) UnloadModule(m Module) error { return c.call(ModuleUnload, uintptr(m)) }

// Function finds a kernel and loads it, so that its first launch need not.
func (c *Context) Function(m Module, name string) (Function, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	function, err := c.get(ModuleGetFunction, 0, uintptr(m), cString(&pinner, name))
	return Function(function), err
}

func cString(pinner *runtime.Pinner, s string) uintptr {
	text := []byte(s + "\x00")
	pinner.Pin(&text[0])
	return address(text)
}

// MaxParams is the most parameters that Launch passes.
const MaxParams = len(ffi.Frame{}.Words) / 2

// Launch runs a kernel on a one-dimensional grid. Each parameter takes one
// word, a narrower one in its low bits.
func (d *Driver) Launch(f Function, s Stream, blocks, threads uint32, params ...uint64) error {
	if len(params) > MaxParams {
		return d.check(LaunchKernel, ErrInvalidValue)
	}
	frame := ffi.NewFrame()
	defer frame.Free()
	for i, param := range params {
		frame.Words[i], frame.Words[MaxParams+i] = param, uint64(frame.Address(i))
	}
	return d.call(LaunchKernel,
		uintptr(f), uintptr(blocks), 1, 1, uintptr(threads), 1, 1, 0, uintptr(s), frame.Address(MaxParams), 0)
}
