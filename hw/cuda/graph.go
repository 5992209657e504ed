package cuda

import (
	"errors"
	"runtime"

	"github.com/tidemark/tidemark/hw/ffi"
)

// A CaptureMode says whose unsafe calls invalidate a capture. Each capture has
// one, and so has each thread.
type CaptureMode int32

// The capture modes. A thread starts in CaptureGlobal.
const (
	CaptureGlobal CaptureMode = iota
	CaptureThreadLocal
	CaptureRelaxed
)

// A CaptureStatus says whether a stream is being captured.
type CaptureStatus int32

// The states of a stream.
const (
	CaptureNone CaptureStatus = iota
	CaptureActive
	CaptureInvalidated
)

// A Graph is a CUgraph or a hipGraph_t.
type Graph uintptr

// A GraphExec is a graph made ready to launch.
type GraphExec uintptr

// IsCapturing tells the stream's state. It never harms a capture.
func (d *Driver) IsCapturing(s Stream) (CaptureStatus, error) {
	frame := ffi.NewFrame()
	frame.Words[0] = uint64(CaptureNone)
	var err error
	if fn := &d.funcs[StreamIsCapturing]; fn.Address != 0 { // as call does, in one frame less
		err = d.check(StreamIsCapturing, Code(int32(fn.Call(uintptr(s), frame.Address(0)))))
	} else {
		err = d.call(StreamIsCapturing, uintptr(s), frame.Address(0))
	}
	status := CaptureStatus(frame.Words[0])
	frame.Free()
	return status, err
}

// CaptureInfo tells the stream's state and, if it is CaptureActive, a number
// that no other capture of the process has.
func (d *Driver) CaptureInfo(s Stream) (status CaptureStatus, id uint64, err error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	clear(frame.Words[:2])
	err = d.call(StreamGetCaptureInfo, uintptr(s), frame.Address(0), frame.Address(1), 0, 0, 0)
	return CaptureStatus(frame.Words[0]), frame.Words[1], err
}

// ExchangeCaptureMode sets the calling thread's mode and returns the old one.
func (d *Driver) ExchangeCaptureMode(mode CaptureMode) (CaptureMode, error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	frame.Words[0] = uint64(mode)
	err := d.call(ExchangeCaptureMode, frame.Address(0))
	return CaptureMode(frame.Words[0]), err
}

// Relax locks the goroutine to its thread and puts that in CaptureRelaxed.
// Unless it fails, pass its result to Restore.
func (d *Driver) Relax() (CaptureMode, error) {
	runtime.LockOSThread()
	previous, err := d.ExchangeCaptureMode(CaptureRelaxed)
	if err != nil {
		runtime.UnlockOSThread()
	}
	return previous, err
}

// Restore undoes Relax.
func (d *Driver) Restore(previous CaptureMode) (err error) {
	if previous != CaptureRelaxed {
		_, err = d.ExchangeCaptureMode(previous)
	}
	runtime.UnlockOSThread()
	return err
}

func (d *Driver) relaxed(fn func() error) error {
	previous, err := d.Relax()
	if err != nil {
		return err
	}
	return errors.Join(fn(), d.Restore(previous))
}

func (d *Driver) queryRelaxed(call Call, handle uintptr) (bool, error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	frame.Words[0] = uint64(CaptureRelaxed)
	if err := d.call(ExchangeCaptureMode, frame.Address(0)); err != nil {
		return false, err
	}
	answer := d.call(call, handle)
	if CaptureMode(frame.Words[0]) != CaptureRelaxed {
		if err := d.call(ExchangeCaptureMode, frame.Address(0)); err != nil {
			return false, err
		}
	}
	return d.readiness(call, answer)
}

// BeginCapture turns the stream's later work into a graph. Unless the mode is
// CaptureRelaxed, the same thread must end the capture.
func (d *Driver) BeginCapture(s Stream, mode CaptureMode) error {
	return d.call(StreamBeginCapture, uintptr(s), uintptr(mode))
}

// EndCapture returns the graph, or an error if the capture was invalidated.
func (d *Driver) EndCapture(s Stream) (Graph, error) {
	graph, err := d.get(StreamEndCapture, 1, uintptr(s))
	return Graph(graph), err
}

// Capture runs fn on one thread while s is captured, and instantiates the graph.
func (c *Context) Capture(s Stream, mode CaptureMode, fn func() error) (GraphExec, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.BeginCapture(s, mode); err != nil {
		return 0, err
	}
	failure := fn()
	graph, err := c.EndCapture(s)
	if err != nil {
		return 0, errors.Join(failure, err)
	}
	var exec GraphExec
	if failure == nil {
		exec, failure = c.Instantiate(graph)
	}
	return exec, errors.Join(failure, c.DestroyGraph(graph))
}

// Instantiate makes a graph ready to launch.
func (c *Context) Instantiate(g Graph) (GraphExec, error) {
	exec, err := c.create(GraphInstantiate, GraphExecDestroy, uintptr(g), 0)
	return GraphExec(exec), err
}

// LaunchGraph replays a graph on a stream.
func (d *Driver) LaunchGraph(g GraphExec, s Stream) error {
	return d.call(GraphLaunch, uintptr(g), uintptr(s))
}

// DestroyGraph frees a graph. Its instances live on.
func (c *Context) DestroyGraph(g Graph) error { return c.call(GraphDestroy, uintptr(g)) }

// DestroyGraphExec frees an instance once its replays have finished.
func (c *Context) DestroyGraphExec(g GraphExec) error { return c.call(GraphExecDestroy, uintptr(g)) }
