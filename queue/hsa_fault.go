package queue

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
)

// hsaFaults keeps the faults that end a whole GPU for the rest of the process.
var hsaFaults hsaFaultBook

type hsaFaultBook struct {
	mutex      sync.Mutex
	registered bool
	open       []*hsaDevice
	faults     map[hsa.Agent]error
}

// watch takes charge of the faults of a device's GPU, unless it has already had one.
func (b *hsaFaultBook) watch(d *hsaDevice) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.registered {
		if err := d.runtime.OnFault(b.report); err != nil {
			return err
		}
		b.registered, b.faults = true, map[hsa.Agent]error{}
	}
	if err := b.faults[d.gpu.Agent]; err != nil {
		return err
	}
	b.open = append(b.open, d)
	return nil
}

// connect gives a device the host through which it is failed. A fault either finds the host, or is returned here.
func (b *hsaFaultBook) connect(d *hsaDevice, host pool.Host) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	d.host = host
	return b.faults[d.gpu.Agent]
}

func (b *hsaFaultBook) forget(d *hsaDevice) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.open = slices.DeleteFunc(b.open, func(open *hsaDevice) bool { return open == d })
}

// report fails the GPU's open devices, since nothing calls Check on one with no
// marker pending. If there is none, it leaves the fault to ROCr, which aborts.
func (b *hsaFaultBook) report(fault hsa.Fault) (handled bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.faults[fault.Agent] == nil {
		b.faults[fault.Agent] = fmt.Errorf("%w: %w", pool.ErrDeviceLost, fault)
	}
	for _, d := range b.open {
		if d.gpu.Agent != fault.Agent {
			continue
		}
		if handled = true; d.host != (pool.Host{}) {
			go d.host.Fail(b.faults[fault.Agent]) // off ROCr's thread
		}
	}
	return handled
}

func (b *hsaFaultBook) of(gpu hsa.Agent) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.faults[gpu]
}
