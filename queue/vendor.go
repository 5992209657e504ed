// Package queue holds the adapters that connect package pool to each vendor's queues.
package queue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark/tidemark/pool"
)

// Config holds the settings that an adapter is opened with.
type Config struct {
	Variant string  // one of the device's Info.Variants; empty for the first
	Context uintptr // the caller's native context, or zero
	// CurrentContext takes Context from the calling OS thread.
	CurrentContext bool
}

// A Vendor finds and opens the devices of one driver.
type Vendor struct {
	Name string
	// List returns the devices, or why there are none. It creates no context.
	List func() ([]pool.Info, error)
	// currentContext is nil if the driver keeps no context for each thread.
	currentContext func() (uintptr, error)
	// open gets an index that List returned, and one of that device's variants.
	open func(index int, config Config) (pool.Adapter, error)
}

var errNoCurrentContext = errors.New("this OS thread has no current context; see runtime.LockOSThread")

var vendors = map[string]Vendor{}

// register is called by each adapter's init.
func register(vendor Vendor) { vendors[vendor.Name] = vendor }

// Vendors returns every vendor, GPUs first.
func Vendors() []Vendor {
	var all []Vendor
	for _, name := range []string{"cuda", "hsa", "hip", "l0", "cpu"} {
		if vendor, ok := vendors[name]; ok {
			all = append(all, vendor)
		}
	}
	return all
}

// SplitName takes apart a name such as "cuda:0". A vendor's name alone means its first device.
func SplitName(name string) (vendor string, index int, ok bool) {
	vendor, number, numbered := strings.Cut(name, ":")
	parsed, err := strconv.ParseUint(number, 10, 16)
	return vendor, int(parsed), !numbered || err == nil
}

// Open returns the adapter of the device with that name. See [SplitName].
func Open(name string, config Config) (pool.Adapter, error) {
	vendorName, index, ok := SplitName(name)
	vendor, known := vendors[vendorName]
	if !ok || !known {
		return nil, fmt.Errorf("tidemark: open %q: a device is named cpu, cuda:N, hsa:N, hip:N or l0:N", name)
	}
	adapter, err := vendor.openChecked(index, config)
	if err != nil {
		return nil, fmt.Errorf("tidemark: open %s: %w", name, err)
	}
	return adapter, nil
}

func (v Vendor) openChecked(index int, config Config) (pool.Adapter, error) {
	devices, err := v.List()
	if err != nil {
		return nil, err
	}
	if index >= len(devices) {
		return nil, fmt.Errorf("%s has %d device(s), numbered from 0", v.Name, len(devices))
	}
	info := devices[index]
	if config.Variant == "" {
		config.Variant = info.Variants[0]
	}
	if !slices.Contains(info.Variants, config.Variant) {
		return nil, fmt.Errorf("%w; it has %s",
			pool.Unsupported(fmt.Sprintf("variant %q", config.Variant), info.Name), strings.Join(info.Variants, ", "))
	}
	if config.CurrentContext {
		if v.currentContext == nil {
			return nil, pool.Unsupported("a thread's current context", info.Name)
		}
		if config.Context, err = v.currentContext(); err != nil || config.Context == 0 {
			return nil, cmp.Or(err, errNoCurrentContext)
		}
	}
	return v.open(index, config)
}
