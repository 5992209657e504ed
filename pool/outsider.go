package pool

import (
	"maps"
	"slices"
)

// An outsider has waiters or resources on a device but belongs to none of its
// streams. The device tells it when it ends, perhaps more than once.
type outsider interface {
	// fail fails its pending marks, without blocking.
	fail(cause error)
	// close frees what it holds. Every stream has closed.
	close()
}

// adopt lists an outsider, unless the device has ended.
func (d *Device) adopt(o outsider) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.refusal(); err != nil {
		return err
	}
	if d.outsiders == nil {
		d.outsiders = map[outsider]struct{}{}
	}
	d.outsiders[o] = struct{}{}
	return nil
}

func (d *Device) disown(o outsider) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.outsiders, o)
}

func (d *Device) listOutsiders() []outsider {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.outsiders))
}

func (d *Device) failOutsiders(cause error) {
	for _, o := range d.listOutsiders() {
		o.fail(cause)
	}
}

func (d *Device) closeOutsiders() {
	for _, o := range d.listOutsiders() {
		o.fail(ErrClosed)
		o.close()
	}
}
