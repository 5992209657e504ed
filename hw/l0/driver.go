package l0

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
)

var (
	zeDriverGetAPIVersion               = declare(&required, "zeDriverGetApiVersion")
	zeDriverGetExtensionProperties      = declare(&required, "zeDriverGetExtensionProperties")
	zeDriverGetExtensionFunctionAddress = declare(&optional, "zeDriverGetExtensionFunctionAddress")
	zeDeviceGet                         = declare(&required, "zeDeviceGet")
	zeDeviceGetProperties               = declare(&required, "zeDeviceGetProperties")
	zeDeviceGetQueueGroups              = declare(&required, "zeDeviceGetCommandQueueGroupProperties")
	zeDeviceGetStatus                   = declare(&required, "zeDeviceGetStatus")
	zeDeviceGetGlobalTimestamps         = declare(&optional, "zeDeviceGetGlobalTimestamps")
)

// A Driver is a ze_driver_handle_t.
type Driver uintptr

// Version returns the version of the API that the driver implements.
func (d Driver) Version() (version Version, err error) {
	err = call(zeDriverGetAPIVersion, uintptr(d), uintptr(unsafe.Pointer(&version)))
	return version, err
}

// Extensions returns the names of the driver's extensions.
func (d Driver) Extensions() ([]string, error) {
	extensions, err := enumerate(extensionProperties{}, func(count *uint32, items *extensionProperties) error {
		return call(zeDriverGetExtensionProperties, uintptr(d), uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(items)))
	})
	names := make([]string, len(extensions))
	for i := range extensions {
		names[i] = text(extensions[i].name[:])
	}
	return names, err
}

// function looks up a function of an extension. If the driver or the loader
// cannot offer it, the error matches errors.ErrUnsupported.
func (d Driver) function(name string) (*ffi.Func, error) {
	f := &ffi.Func{Name: name}
	symbol := append([]byte(name), 0)
	err := call(zeDriverGetExtensionFunctionAddress, uintptr(d), uintptr(unsafe.Pointer(&symbol[0])), uintptr(unsafe.Pointer(&f.Address)))
	if err != nil && !errors.Is(err, InvalidArgument) { // how Intel's driver says that it has no such function
		return nil, err
	}
	if f.Address == 0 || zelLoaderTranslateHandle.Address == 0 {
		return nil, check(f, uintptr(UnsupportedFeature))
	}
	return f, nil
}

// Devices returns the driver's root devices.
func (d Driver) Devices() ([]Device, error) {
	return enumerate(0, func(count *uint32, devices *Device) error {
		return call(zeDeviceGet, uintptr(d), uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(devices)))
	})
}

// A Device is a ze_device_handle_t.
type Device uintptr

// Properties describe a device.
type Properties struct {
	Name      string
	GPU       bool
	ClockHz   uint64 // of the global timestamps
	ClockBits int    // how many low bits of a global timestamp are valid
}

// Properties describes the device.
func (d Device) Properties() (Properties, error) {
	p := &deviceProperties{header: header{stype: typeDeviceProperties}}
	if err := call(zeDeviceGetProperties, uintptr(d), uintptr(unsafe.Pointer(p))); err != nil {
		return Properties{}, err
	}
	return Properties{
		Name: text(p.name[:]), GPU: p.deviceType == deviceTypeGPU,
		ClockHz: p.timerResolution, ClockBits: int(p.timestampBits),
	}, nil
}

// ComputeGroup returns the ordinal of the first queue group that runs kernels.
func (d Device) ComputeGroup() (uint32, error) {
	blank := queueGroupProperties{header: header{stype: typeQueueGroup}}
	groups, err := enumerate(blank, func(count *uint32, groups *queueGroupProperties) error {
		return call(zeDeviceGetQueueGroups, uintptr(d), uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(groups)))
	})
	if err != nil {
		return 0, err
	}
	ordinal := slices.IndexFunc(groups, func(g queueGroupProperties) bool { return g.flags&queueGroupCompute != 0 })
	if ordinal < 0 {
		return 0, fmt.Errorf("%s: no group runs kernels", zeDeviceGetQueueGroups.Name)
	}
	return uint32(ordinal), nil
}

// Status fails if the device is lost. On Intel's driver it sees a hung engine,
// which Context.Status and Event.Query do not.
func (d Device) Status() error {
	return check(zeDeviceGetStatus, zeDeviceGetStatus.Call(uintptr(d)))
}

// Clock reads the clock that List.Timestamp writes.
func (d Device) Clock() (ticks uint64, err error) {
	var host uint64
	err = call(zeDeviceGetGlobalTimestamps, uintptr(d), uintptr(unsafe.Pointer(&host)), uintptr(unsafe.Pointer(&ticks)))
	return ticks, err
}

// text reads a C string from a field of fixed size.
func text(field []byte) string {
	before, _, _ := bytes.Cut(field, []byte{0})
	return string(before)
}
