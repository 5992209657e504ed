// Package cuda binds NVIDIA's driver API and AMD's HIP runtime, which differ
// in little but their names, as one set of typed calls over two tables.
//
// Methods of [Driver] work on any thread, with any context or none, unless
// they name a default stream. Methods of [Context] make that context current
// for the length of the call. Calls on streams and events do not allocate
// unless they fail.
package cuda

import (
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark/tidemark/hw/ffi"
)

// An API is one of the two tables of functions.
type API uint8

// The two APIs.
const (
	CUDA API = iota
	HIP
)

// String is the prefix of the API's device names.
func (a API) String() string { return [...]string{"cuda", "hip"}[a] }

// Libraries are the names under which the API's library is looked for, in order.
func (a API) Libraries() []string {
	if a == HIP {
		return []string{"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}
	}
	return []string{"libcuda.so.1"}
}

// A Driver is a loaded and initialized library.
type Driver struct {
	api      API
	funcs    [numCalls]ffi.Func
	handler  Handler
	notReady [numCalls]Error // so that a pending query allocates nothing
}

// Args are the arguments of one C call, in order. Pointers among them are
// valid until the call returns.
type Args [11]uintptr

// A Handler stands in for the C library.
type Handler func(Call, Args) Code

var drivers = [...]func() (*Driver, error){
	CUDA: sync.OnceValues(func() (*Driver, error) { return load(CUDA) }),
	HIP:  sync.OnceValues(func() (*Driver, error) { return load(HIP) }),
}

// Load loads and initializes the API's library, once for the process.
func Load(api API) (*Driver, error) { return drivers[api]() }

func load(api API) (*Driver, error) {
	library, err := ffi.Load(api.Libraries()...)
	if err != nil {
		return nil, err
	}
	d, err := bind(api, library)
	if err != nil {
		return nil, err
	}
	if err := d.call(Init, 0); err != nil {
		return nil, err
	}
	return d, nil
}

func bind(api API, library *ffi.Library) (d *Driver, err error) {
	d = NewDriver(api, nil)
	for call := range numCalls {
		if call.Symbol(api) == "" {
			continue
		}
		if d.funcs[call], err = library.Func(call.Symbol(api)); err != nil && !table[call].optional {
			return nil, err
		}
	}
	return d, nil
}

// NewDriver returns a driver whose calls go to handler and not to a library.
func NewDriver(api API, handler Handler) *Driver {
	d := &Driver{api: api, handler: handler}
	for call := range numCalls {
		d.notReady[call] = Error{API: api, Call: call, Code: ErrNotReady}
	}
	return d
}

// IsFake reports whether a [Handler] stands in for the library.
func (d *Driver) IsFake() bool { return d.handler != nil }

// API tells which table the driver uses.
func (d *Driver) API() API { return d.api }

// Has reports whether the library offers the call. One that it lacks fails
// with an error that matches [errors.ErrUnsupported].
func (d *Driver) Has(call Call) bool {
	return d.funcs[call].Address != 0 || d.IsFake() && call.Symbol(d.api) != ""
}

// Version is the driver's version, in the vendor's encoding.
func (d *Driver) Version() (int, error) {
	version, err := d.get(DriverGetVersion, 0)
	return int(int32(version)), err
}

// call is the boundary that every call crosses. Arguments may point into a frame.
// Its callers are thin enough to be inlined, since each frame above a foreign call is dear.
func (d *Driver) call(call Call, args ...uintptr) error {
	if fn := &d.funcs[call]; fn.Address != 0 {
		return d.check(call, Code(int32(fn.Call(args...))))
	}
	return d.check(call, d.handle(call, args))
}

func (d *Driver) handle(call Call, args []uintptr) Code {
	if !d.Has(call) {
		return ErrNotSupported
	}
	var copied Args
	copy(copied[:], args)
	return d.handler(call, copied)
}

func (d *Driver) check(call Call, code Code) error {
	switch code {
	case Success:
		return nil
	case ErrNotReady:
		return &d.notReady[call]
	}
	return &Error{API: d.api, Call: call, Code: code}
}

// readiness reads the result of a call for which "not ready" is an answer and not an error.
func (d *Driver) readiness(call Call, err error) (done bool, _ error) {
	if err == &d.notReady[call] { //nolint:errorlint // it comes straight from call
		return false, nil
	}
	return err == nil, err
}

func (d *Driver) query(call Call, handle uintptr) (done bool, err error) {
	return d.readiness(call, d.call(call, handle))
}

// get makes a call with one out-parameter, inserted into args at position at.
func (d *Driver) get(call Call, at int, args ...uintptr) (uintptr, error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	var all Args
	copy(all[:], args[:at])
	copy(all[at+1:], args[at:])
	frame.Words[0], all[at] = 0, frame.Address(0)
	if err := d.call(call, all[:len(args)+1]...); err != nil {
		return 0, err
	}
	return uintptr(frame.Words[0]), nil
}

// plausible refuses a handle that points at no memory: drivers follow handles unchecked.
func (d *Driver) plausible(call Call, handle uintptr) error {
	if !d.IsFake() && (handle%8 != 0 || !mapped(handle)) {
		return d.check(call, ErrInvalidHandle)
	}
	return nil
}

// An Error is a call that failed. It matches its [Code].
type Error struct {
	API  API
	Call Call
	Code Code
}

func (e *Error) Error() string {
	if symbol := e.Call.Symbol(e.API); symbol != "" {
		return fmt.Sprintf("%s: %v", symbol, e.Code)
	}
	return fmt.Sprintf("%v has nothing like %v: %v", e.API, e.Call, e.Code)
}

func (e *Error) Unwrap() error { return e.Code }

// CodeOf returns the first driver's code in err, or Success if it holds none.
func CodeOf(err error) Code {
	code, _ := errors.AsType[Code](err)
	return code
}
