package cuda

import (
	"cmp"
	"errors"
	"fmt"
)

// A Code is a CUresult or a hipError_t. The two agree on the numbers that both define.
type Code int32

// The codes that have a name here.
const (
	Success               Code = 0
	ErrInvalidValue       Code = 1
	ErrOutOfMemory        Code = 2
	ErrNotInitialized     Code = 3
	ErrDeinitialized      Code = 4
	ErrStubLibrary        Code = 34
	ErrNoDevice           Code = 100
	ErrInvalidDevice      Code = 101
	ErrInvalidImage       Code = 200
	ErrInvalidContext     Code = 201
	ErrECC                Code = 214
	ErrInvalidPTX         Code = 218
	ErrInvalidHandle      Code = 400
	ErrIllegalState       Code = 401
	ErrNotFound           Code = 500
	ErrNotReady           Code = 600
	ErrIllegalAddress     Code = 700
	ErrLaunchTimeout      Code = 702
	ErrContextDestroyed   Code = 709
	ErrAssert             Code = 710
	ErrAlreadyRegistered  Code = 712
	ErrNotRegistered      Code = 713
	ErrHardwareStack      Code = 714
	ErrIllegalInstruction Code = 715
	ErrLaunchFailed       Code = 719
	ErrNotSupported       Code = 801
	ErrDriverMismatch     Code = 803
	ErrCaptureUnsupported Code = 900
	ErrCaptureInvalidated Code = 901
	ErrCaptureMerge       Code = 902
	ErrCaptureUnmatched   Code = 903
	ErrCaptureUnjoined    Code = 904
	ErrCaptureIsolation   Code = 905
	ErrCaptureImplicit    Code = 906
	ErrCapturedEvent      Code = 907
	ErrCaptureWrongThread Code = 908
	ErrUnknown            Code = 999
)

var meanings = map[Code]string{
	ErrInvalidValue:       "invalid value",
	ErrOutOfMemory:        "out of memory",
	ErrNotInitialized:     "driver not initialized",
	ErrDeinitialized:      "driver shut down",
	ErrStubLibrary:        "the library is a stub",
	ErrNoDevice:           "no device",
	ErrInvalidDevice:      "invalid device",
	ErrInvalidImage:       "invalid kernel image",
	ErrInvalidContext:     "invalid context",
	ErrECC:                "uncorrectable ECC error",
	ErrInvalidPTX:         "invalid PTX",
	ErrInvalidHandle:      "invalid handle",
	ErrIllegalState:       "illegal state",
	ErrNotFound:           "not found",
	ErrNotReady:           "not ready",
	ErrIllegalAddress:     "illegal address",
	ErrLaunchTimeout:      "launch timed out",
	ErrContextDestroyed:   "context destroyed",
	ErrAssert:             "assertion failed on the device",
	ErrAlreadyRegistered:  "host memory already registered",
	ErrNotRegistered:      "host memory not registered",
	ErrHardwareStack:      "stack error on the device",
	ErrIllegalInstruction: "illegal instruction",
	ErrLaunchFailed:       "launch failed",
	ErrNotSupported:       "not supported",
	ErrDriverMismatch:     "kernel driver and library differ",
	ErrCaptureUnsupported: "not permitted during a capture",
	ErrCaptureInvalidated: "capture invalidated",
	ErrCaptureMerge:       "would merge two captures",
	ErrCaptureUnmatched:   "capture began on another stream",
	ErrCaptureUnjoined:    "capture has a fork that was not joined",
	ErrCaptureIsolation:   "dependency crosses the edge of a capture",
	ErrCaptureImplicit:    "legacy stream would depend on a capture",
	ErrCapturedEvent:      "event was last recorded in a capture",
	ErrCaptureWrongThread: "capture began on another thread",
	ErrUnknown:            "unknown error",
}

func (c Code) Error() string {
	return fmt.Sprintf("%s (%d)", cmp.Or(meanings[c], "driver error"), int32(c))
}

// Is makes ErrNotSupported match [errors.ErrUnsupported].
func (c Code) Is(target error) bool { return c == ErrNotSupported && target == errors.ErrUnsupported }

// OfCapture reports whether the code tells of a graph capture.
func (c Code) OfCapture() bool { return ErrCaptureUnsupported <= c && c <= ErrCaptureWrongThread }

// Fatal reports whether the code means that the context can do no more work.
func (c Code) Fatal() bool {
	switch c {
	case ErrDeinitialized, ErrECC, ErrIllegalAddress, ErrLaunchTimeout, ErrContextDestroyed, ErrAssert:
		return true
	}
	return ErrHardwareStack <= c && c <= ErrLaunchFailed // the faults of a running kernel
}
