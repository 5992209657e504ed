package queue

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/pool"
)

func init() { register(Vendor{Name: "hsa", List: listHSA, open: openHSA}) }

// The variants of hsa. docs/amd.md compares them.
const (
	hsaDefault = "default" // counter on an ISA with barrier-value, else signal
	hsaSignals = "signal"  // a pooled signal for each marker
	hsaCounter = "counter" // one signal counts a queue down; without barrier-value the host relays stream waits
	hsaAPI     = "api"     // default, with the indices and the doorbell reached through ROCr's functions
)

// hsaBarrierValueISAs are those whose firmware has the barrier-value packet.
var hsaBarrierValueISAs = []string{"gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"}

// An hsaDevice is the adapter of one AMD GPU.
type hsaDevice struct {
	runtime *hsa.Runtime
	gpu     hsa.AgentInfo
	traits  pool.DeviceTraits
	kinds   AQLKinds
	gates   hsaGateSet
	host    pool.Host // of any one stream, open or closed, or zero; under hsaFaults.mutex
	hsaClock

	barrierValue bool
	apiOnly      bool
}

func hsaGPUs() (*hsa.Runtime, []hsa.AgentInfo, error) {
	runtime, err := hsa.Load()
	if err != nil {
		return nil, nil, err
	}
	gpus, err := runtime.GPUs()
	return runtime, gpus, err
}

func hsaInfo(index int, gpu hsa.AgentInfo) pool.Info {
	return pool.Info{
		Name:     fmt.Sprintf("hsa:%d", index),
		Vendor:   "hsa",
		Model:    fmt.Sprintf("%s (%s)", gpu.Product, gpu.Name),
		Variants: []string{hsaDefault, hsaSignals, hsaCounter, hsaAPI},
	}
}

func listHSA() ([]pool.Info, error) {
	_, gpus, err := hsaGPUs()
	var infos []pool.Info
	for index, gpu := range gpus {
		infos = append(infos, hsaInfo(index, gpu))
	}
	return infos, err
}

func openHSA(index int, config Config) (pool.Adapter, error) {
	runtime, gpus, err := hsaGPUs()
	if err != nil {
		return nil, err
	}
	gpu := gpus[index]
	d := &hsaDevice{
		runtime:      runtime,
		gpu:          gpu,
		traits:       pool.DeviceTraits{Info: hsaInfo(index, gpu), Variant: config.Variant},
		barrierValue: slices.Contains(hsaBarrierValueISAs, gpu.Name),
		apiOnly:      config.Variant == hsaAPI || hsaNeedsAPI(),
	}
	if config.Context != 0 {
		return nil, pool.Unsupported("a native context", d.traits.Info.Name)
	}
	if d.hsaClock, err = newHSAClock(runtime, gpu); err != nil {
		return nil, err
	}
	d.kinds.Signal = d.addKind(hsaMarkerSignal)
	d.kinds.Timed = d.kinds.Signal
	d.traits.Gate = d.addKind(hsaGateSignal)
	if config.Variant == hsaCounter || config.Variant != hsaSignals && d.barrierValue {
		d.kinds.Counter = d.addKind(hsaCounterSignal)
	}
	if err := hsaFaults.watch(d); err != nil {
		return nil, err
	}
	return d, nil
}

// hsaNeedsAPI reports a setting in which ROCr's functions do more than touch the
// queue's memory, though its doorbell may look plain: WSL, and rocprofiler.
func hsaNeedsAPI() bool {
	_, err := os.Stat("/dev/dxg")
	return err == nil || os.Getenv("ROCP_TOOL_LIBRARIES") != ""
}

func (d *hsaDevice) Traits() pool.DeviceTraits { return d.traits }

func (d *hsaDevice) Check() error { return cmp.Or(hsaFaults.of(d.gpu.Agent), d.gates.check()) }

func (d *hsaDevice) Close(bool) error {
	hsaFaults.forget(d)
	return hsaOrphans.reap(d.runtime)
}
