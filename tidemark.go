// Package tidemark tells a program how far its GPU work has come.
//
// [Open] returns a device. A device has streams, which run work in order. A
// mark is a point in a stream: a small value that can be queried, waited for on
// the host, or awaited by other streams. An event is a pooled, reusable handle
// to a mark, with the habits of CUDA and HIP events. Those types are in package
// [pool]. The "cpu" device is always there, and needs no driver.
package tidemark

import (
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// Devices returns every device found, GPUs first. "cpu" is always there.
func Devices() []pool.Info {
	var all []pool.Info
	for _, vendor := range queue.Vendors() {
		found, _ := vendor.List() // queue.Vendors is there for callers who want the reason
		all = append(all, found...)
	}
	return all
}

// Open opens a device by name: "cpu", "cuda:0", "hsa:0", "hip:0" or "l0:0".
// The empty name is the first GPU, or "cpu" if there is none. Each call
// returns a device of its own, which the caller must close.
func Open(name string, opts ...Option) (*pool.Device, error) {
	var settings settings
	for _, opt := range opts {
		if opt != nil {
			opt(&settings)
		}
	}
	if name == "" {
		name = firstDevice()
	}
	adapter, err := queue.Open(name, settings.adapter)
	if err != nil {
		return nil, err
	}
	return pool.NewDevice(adapter, settings.device)
}

// firstDevice loads no driver beyond the first that has a device.
func firstDevice() string {
	for _, vendor := range queue.Vendors() {
		if found, _ := vendor.List(); len(found) > 0 {
			return found[0].Name
		}
	}
	return "cpu"
}

// An Option configures a device.
type Option func(*settings)

type settings struct {
	adapter queue.Config
	device  pool.Config
}

// WithContext uses the caller's native context, a CUcontext or a
// ze_context_handle_t, which must outlive the device.
func WithContext(native uintptr) Option { return func(s *settings) { s.adapter.Context = native } }

// WithCurrentContext is WithContext for the CUDA or HIP context that is current
// on the calling OS thread, for bindings that do not give out its handle.
func WithCurrentContext() Option { return func(s *settings) { s.adapter.CurrentContext = true } }

// WithVariant picks one of the device's Info.Variants in place of the default.
func WithVariant(name string) Option { return func(s *settings) { s.adapter.Variant = name } }

// WithLimits replaces the default limits.
func WithLimits(limits pool.Limits) Option { return func(s *settings) { s.device.Limits = limits } }

// WithHooks traces the device.
func WithHooks(hooks pool.Hooks) Option { return func(s *settings) { s.device.Hooks = hooks } }

// WithTimeAll gives every exact mark and record a stamp, which Hooks.Timed receives.
func WithTimeAll() Option { return func(s *settings) { s.device.TimeAll = true } }
