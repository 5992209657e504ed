package queue

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
)

// The variants of Level Zero, best first. A device lists those that its driver
// offers, and its default is the first of them.
const (
	l0CounterCore = "counter-core" // counter-based events from zeEventCounterBasedCreate
	l0CounterZex  = "counter-zex"  // from zexCounterBasedEventCreate2
	l0CounterPool = "counter-pool" // from a pool with the counter-based descriptor
	l0Events      = "events"       // ordinary events, reset in the background
	l0Barrier     = "barrier"      // ordinary events on barriers, which need no in-order list
	l0Word        = "word"         // the list writes each marker's number to host memory
	l0Synchronous = "synchronous"  // own lists finish each command inside its append
)

func init() { register(Vendor{Name: "l0", List: listL0, open: openL0}) }

// An l0Device is a GPU and what its driver offers.
type l0Device struct {
	driver     l0.Driver
	handle     l0.Device
	properties l0.Properties
	variants   []string
}

func (d l0Device) info(index int) pool.Info {
	return pool.Info{
		Name: fmt.Sprintf("l0:%d", index), Vendor: "l0", Model: d.properties.Name,
		Variants: append([]string{"default"}, d.variants...),
	}
}

func listL0() ([]pool.Info, error) {
	devices, err := findL0Devices()
	var infos []pool.Info
	for index, device := range devices {
		infos = append(infos, device.info(index))
	}
	return infos, err
}

// L0Handles returns the native driver and device behind "l0:index".
func L0Handles(index int) (l0.Driver, l0.Device, error) {
	_, device, err := findL0Device(index)
	return device.driver, device.handle, err
}

func findL0Device(index int) (all []l0Device, device l0Device, err error) {
	if all, err = findL0Devices(); err != nil {
		return nil, device, err
	}
	if index < 0 || index >= len(all) {
		return nil, device, fmt.Errorf("there is no device l0:%d", index)
	}
	return all, all[index], nil
}

// findL0Devices numbers the GPUs of all drivers. It fails as a whole, since
// leaving one driver out would give its numbers to another's devices.
func findL0Devices() ([]l0Device, error) {
	drivers, err := l0.Drivers()
	if err != nil {
		return nil, err
	}
	var devices []l0Device
	for _, driver := range drivers {
		variants, err := l0Variants(driver)
		if err != nil {
			return nil, err
		}
		handles, err := driver.Devices()
		if err != nil {
			return nil, err
		}
		for _, handle := range handles {
			properties, err := handle.Properties()
			if err != nil {
				return nil, err
			}
			if properties.GPU {
				devices = append(devices, l0Device{driver, handle, properties, variants})
			}
		}
	}
	if len(devices) == 0 {
		return nil, errors.New("no Level Zero driver has a GPU")
	}
	return devices, nil
}

// l0Variants goes by versions and extensions, never by a creation that
// succeeds: old drivers accept the flags and descriptors that they ignore.
func l0Variants(driver l0.Driver) ([]string, error) {
	version, err := driver.Version()
	if err != nil {
		return nil, err
	}
	extensions, err := driver.Extensions()
	if err != nil {
		return nil, err
	}
	_, coreErr := l0.CoreCounters()
	_, zexErr := driver.ExtensionCounters()
	_, wordErr := driver.WordWriter()
	for _, err := range []error{zexErr, wordErr} {
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return nil, err
		}
	}
	var variants []string
	offer := func(variant string, offered bool) {
		if offered {
			variants = append(variants, variant)
		}
	}
	offer(l0CounterCore, version >= l0.VersionCounterEvents && coreErr == nil)
	offer(l0CounterZex, slices.Contains(extensions, l0.ExtensionCounterEvents) && zexErr == nil)
	offer(l0CounterPool, slices.Contains(extensions, l0.ExtensionCounterPools))
	offer(l0Events, version >= l0.VersionInOrderLists || len(variants) > 0)
	offer(l0Barrier, true)
	offer(l0Word, wordErr == nil)
	offer(l0Synchronous, true)
	return variants, nil
}

// hasInOrderLists reports whether the driver honours l0.InOrder.
func (d l0Device) hasInOrderLists() bool { return slices.Contains(d.variants, l0Events) }
