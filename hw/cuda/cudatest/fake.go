// Package cudatest is a strict stand-in, in Go, for CUDA's driver and HIP's
// runtime. It sits at the C boundary, so everything above that runs unchanged.
//
// Streams run on goroutines, and know the kernels of package kernels. What a
// real driver leaves undefined, such as a stale handle, is a violation that
// [Fake.Check] reports. The legacy stream is modelled only in how it meets a
// capture: it does not synchronize with other streams. Threads are told apart
// only on Linux.
package cudatest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/ffi"
)

// GPUs is how many devices a Fake has.
const GPUs = 2

var versions = [...]int32{cuda.CUDA: 13000, cuda.HIP: 60400000}

// A Fake is one process's driver.
type Fake struct {
	api    cuda.API
	driver *cuda.Driver

	mu         sync.Mutex // guards all below, and every object
	progress   sync.Cond  // an operation finished, or a context faulted
	objects    map[uintptr]object
	primaries  [GPUs]*context
	threads    map[cuda.Thread]*thread
	memory     []*region
	captures   []*capture // those under way
	calls      [cuda.NumCalls]int
	noValueOps bool
	injections []*injection
	violations []error
}

// An object is anything that a handle names.
type object interface{ kind() Kind }

// A Kind is a sort of thing that a program must give back.
type Kind string

// The kinds.
const (
	Contexts Kind = "contexts"
	Streams  Kind = "streams"
	Events   Kind = "events"
	Graphs   Kind = "graphs"
	Modules  Kind = "modules"
	Regions  Kind = "memory regions"
	unowned  Kind = ""
)

// New returns a driver with the habits of that API.
func New(api cuda.API) *Fake {
	f := &Fake{api: api, objects: map[uintptr]object{}, threads: map[cuda.Thread]*thread{}}
	f.progress.L = &f.mu
	f.driver = cuda.NewDriver(api, f.handle)
	for gpu := range f.primaries {
		f.primaries[gpu] = f.newContext(gpu, 0)
	}
	return f
}

// Driver returns the bindings that call f.
func (f *Fake) Driver() *cuda.Driver { return f.driver }

// Calls counts how often the given calls were made, or all calls if none is given.
func (f *Fake) Calls(calls ...cuda.Call) (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for call, count := range f.calls {
		if len(calls) == 0 || slices.Contains(calls, cuda.Call(call)) {
			n += count
		}
	}
	return n
}

// Live counts what was created and not yet given back.
func (f *Fake) Live() map[Kind]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	live := map[Kind]int{Regions: len(f.memory)}
	for _, o := range f.objects {
		live[o.kind()]++
	}
	maps.DeleteFunc(live, func(kind Kind, n int) bool { return kind == unowned || n == 0 })
	return live
}

// Violations reports calls whose outcome on a real driver is undefined.
func (f *Fake) Violations() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return errors.Join(f.violations...)
}

// Check reports violations and leaks.
func (f *Fake) Check() error {
	if live := f.Live(); len(live) > 0 {
		return errors.Join(f.Violations(), fmt.Errorf("leaked %v", live))
	}
	return f.Violations()
}

// A refusal unwinds a call, which then returns the code.
type refusal cuda.Code

func require(condition bool, otherwise cuda.Code) {
	if !condition {
		panic(refusal(otherwise))
	}
}

func (f *Fake) violate(format string, args ...any) {
	f.violations = append(f.violations, fmt.Errorf(format, args...))
}

func (f *Fake) handle(call cuda.Call, args cuda.Args) (code cuda.Code) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			code = cuda.Code(r)
		case staleHandle:
			f.violate("%v was given the stale or foreign handle %#x", call, r)
			code = cuda.ErrInvalidHandle
		default:
			panic(r)
		}
	}()
	f.calls[call]++
	f.inject(call)
	switch call {
	case cuda.EventQuery:
		return f.queryEvent(args)
	case cuda.StreamQuery:
		return f.queryStream(args)
	case cuda.EventElapsedTime:
		return f.elapsed(args)
	}
	handlers[call](f, args)
	return cuda.Success
}

// handlers holds the calls that never say "not ready", which is no refusal and must not allocate.
var handlers = [cuda.NumCalls]func(*Fake, cuda.Args){
	cuda.Init:                 func(*Fake, cuda.Args) {},
	cuda.DriverGetVersion:     func(f *Fake, a cuda.Args) { put(a[0], versions[f.api]) },
	cuda.DeviceGetCount:       func(_ *Fake, a cuda.Args) { put(a[0], int32(GPUs)) },
	cuda.DeviceGet:            func(_ *Fake, a cuda.Args) { put(a[0], int32(gpu(a[1]))) },
	cuda.DeviceGetName:        func(_ *Fake, a cuda.Args) { copy(bytesAt(a[0], a[1]), "Fake GPU\x00") },
	cuda.DeviceGetAttribute:   (*Fake).hasValueOps,
	cuda.PrimaryCtxRetain:     (*Fake).retainPrimary,
	cuda.PrimaryCtxRelease:    (*Fake).releasePrimary,
	cuda.CtxCreate:            (*Fake).createContext,
	cuda.CtxDestroy:           (*Fake).destroyContext,
	cuda.CtxPush:              (*Fake).pushContext,
	cuda.CtxPop:               (*Fake).popContext,
	cuda.CtxGetCurrent:        (*Fake).getContext,
	cuda.CtxGetDevice:         func(f *Fake, a cuda.Args) { put(a[0], int32(f.current().gpu)) },
	cuda.SetDevice:            (*Fake).setDevice,
	cuda.CtxGetPriorityRange:  func(_ *Fake, a cuda.Args) { put(a[0], int32(0)); put(a[1], int32(greatestPriority)) },
	cuda.StreamCreate:         (*Fake).createStream,
	cuda.StreamDestroy:        (*Fake).destroyStream,
	cuda.StreamGetCtx:         func(f *Fake, a cuda.Args) { put(a[1], f.stream(a[0]).context.handle) },
	cuda.StreamGetDevice:      func(f *Fake, a cuda.Args) { put(a[1], int32(f.stream(a[0]).context.gpu)) },
	cuda.StreamGetFlags:       func(f *Fake, a cuda.Args) { put(a[1], uint32(f.stream(a[0]).flags)) },
	cuda.StreamGetPriority:    func(f *Fake, a cuda.Args) { put(a[1], f.stream(a[0]).priority) },
	cuda.StreamSynchronize:    (*Fake).synchronizeStream,
	cuda.StreamWaitEvent:      (*Fake).waitEvent,
	cuda.StreamWriteValue:     (*Fake).writeValue,
	cuda.StreamWaitValue:      (*Fake).waitValue,
	cuda.EventCreate:          (*Fake).createEvent,
	cuda.EventDestroy:         (*Fake).destroyEvent,
	cuda.EventRecord:          (*Fake).record,
	cuda.EventRecordWithFlags: (*Fake).record,
	cuda.EventSynchronize:     (*Fake).synchronizeEvent,
	cuda.StreamIsCapturing:    (*Fake).captureInfo,
	cuda.StreamGetCaptureInfo: (*Fake).captureInfo,
	cuda.ExchangeCaptureMode:  (*Fake).exchangeMode,
	cuda.StreamBeginCapture:   (*Fake).beginCapture,
	cuda.StreamEndCapture:     (*Fake).endCapture,
	cuda.GraphInstantiate:     func(f *Fake, a cuda.Args) { put(a[0], f.add(lookup[*graph](f, a[1]))) },
	cuda.GraphLaunch:          (*Fake).launchGraph,
	cuda.GraphDestroy:         remove[*graph],
	cuda.GraphExecDestroy:     remove[*graph],
	cuda.MemAlloc:             (*Fake).alloc,
	cuda.MemFree:              (*Fake).free,
	cuda.HostRegister:         (*Fake).register,
	cuda.HostUnregister:       (*Fake).free,
	cuda.HostGetDevicePointer: (*Fake).devicePointer,
	cuda.CopyToDevice:         func(f *Fake, a cuda.Args) { f.copy(a[3], a[0], a[1]+deviceOffset, a[2]) },
	cuda.CopyToHost:           func(f *Fake, a cuda.Args) { f.copy(a[3], a[0]+deviceOffset, a[1], a[2]) },
	cuda.ModuleLoad:           (*Fake).loadModule,
	cuda.ModuleUnload:         remove[*module],
	cuda.ModuleGetFunction:    (*Fake).getFunction,
	cuda.LaunchKernel:         (*Fake).launch,
}

// lastHandle serves all fakes, since two streams with one handle are taken for one queue.
var lastHandle atomic.Uintptr

// add gives o a handle that nothing else ever has.
func (f *Fake) add(o object) uintptr {
	handle := lastHandle.Add(0x100)
	f.objects[handle] = o
	return handle
}

type staleHandle uintptr

func lookup[T object](f *Fake, handle uintptr) T {
	o, ok := f.objects[handle].(T)
	if !ok {
		panic(staleHandle(handle))
	}
	return o
}

func remove[T object](f *Fake, a cuda.Args) {
	lookup[T](f, a[0])
	delete(f.objects, a[0])
}

func put[T int32 | uint32 | uint64 | uintptr | float32](address uintptr, value T) {
	*ffi.Pointer[T](address) = value
}
