package l0

import (
	"errors"
	"fmt"

	"github.com/tidemark/tidemark/hw/ffi"
)

// A Result is a ze_result_t. A failed call's error wraps one, after the name of the call.
type Result uint32

// The results that the calls of this package can give.
const (
	Success                      Result = 0
	NotReady                     Result = 1
	DeviceLost                   Result = 0x70000001
	OutOfHostMemory              Result = 0x70000002
	OutOfDeviceMemory            Result = 0x70000003
	DeviceRequiresReset          Result = 0x70000006
	DeviceInLowPowerState        Result = 0x70000007
	InsufficientPermissions      Result = 0x70010000
	NotAvailable                 Result = 0x70010001
	DependencyUnavailable        Result = 0x70020000
	Uninitialized                Result = 0x78000001
	UnsupportedVersion           Result = 0x78000002
	UnsupportedFeature           Result = 0x78000003
	InvalidArgument              Result = 0x78000004
	InvalidNullHandle            Result = 0x78000005
	HandleObjectInUse            Result = 0x78000006
	InvalidNullPointer           Result = 0x78000007
	InvalidSize                  Result = 0x78000008
	UnsupportedSize              Result = 0x78000009
	InvalidSynchronizationObject Result = 0x7800000b
	InvalidEnumeration           Result = 0x7800000c
	UnsupportedEnumeration       Result = 0x7800000d
	Unknown                      Result = 0x7ffffffe
)

var resultNames = map[Result]string{
	Success:                      "SUCCESS",
	NotReady:                     "NOT_READY",
	DeviceLost:                   "ERROR_DEVICE_LOST",
	OutOfHostMemory:              "ERROR_OUT_OF_HOST_MEMORY",
	OutOfDeviceMemory:            "ERROR_OUT_OF_DEVICE_MEMORY",
	DeviceRequiresReset:          "ERROR_DEVICE_REQUIRES_RESET",
	DeviceInLowPowerState:        "ERROR_DEVICE_IN_LOW_POWER_STATE",
	InsufficientPermissions:      "ERROR_INSUFFICIENT_PERMISSIONS",
	NotAvailable:                 "ERROR_NOT_AVAILABLE",
	DependencyUnavailable:        "ERROR_DEPENDENCY_UNAVAILABLE",
	Uninitialized:                "ERROR_UNINITIALIZED",
	UnsupportedVersion:           "ERROR_UNSUPPORTED_VERSION",
	UnsupportedFeature:           "ERROR_UNSUPPORTED_FEATURE",
	InvalidArgument:              "ERROR_INVALID_ARGUMENT",
	InvalidNullHandle:            "ERROR_INVALID_NULL_HANDLE",
	HandleObjectInUse:            "ERROR_HANDLE_OBJECT_IN_USE",
	InvalidNullPointer:           "ERROR_INVALID_NULL_POINTER",
	InvalidSize:                  "ERROR_INVALID_SIZE",
	UnsupportedSize:              "ERROR_UNSUPPORTED_SIZE",
	InvalidSynchronizationObject: "ERROR_INVALID_SYNCHRONIZATION_OBJECT",
	InvalidEnumeration:           "ERROR_INVALID_ENUMERATION",
	UnsupportedEnumeration:       "ERROR_UNSUPPORTED_ENUMERATION",
	Unknown:                      "ERROR_UNKNOWN",
}

func (r Result) Error() string {
	if name, ok := resultNames[r]; ok {
		return "ZE_RESULT_" + name
	}
	return fmt.Sprintf("ze_result_t %#x", uint32(r))
}

// Is makes UnsupportedFeature match errors.ErrUnsupported.
func (r Result) Is(target error) bool {
	return r == UnsupportedFeature && target == errors.ErrUnsupported
}

// check turns what f returned into an error.
func check(f *ffi.Func, returned uintptr) error {
	if result := Result(returned); result != Success {
		return fmt.Errorf("%s: %w", f.Name, result)
	}
	return nil
}

// checkReady is check for the calls to which NotReady is an answer.
func checkReady(f *ffi.Func, returned uintptr) (ready bool, err error) {
	if Result(returned) == NotReady {
		return false, nil
	}
	err = check(f, returned)
	return err == nil, err
}
