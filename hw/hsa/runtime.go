// Package hsa binds ROCr, AMD's HSA runtime, and describes the memory that it
// shares with the GPU. It holds no policy. Everything may be called from any
// OS thread; an object must not be used during or after its destruction.
package hsa

import (
	"fmt"
	"sync"

	"github.com/tidemark/tidemark/hw/ffi"
)

// A Runtime is the process's ROCr.
type Runtime struct {
	// Library offers the functions that have no binding here.
	Library *ffi.Library

	init, systemInfo, iterateAgents, agentInfo, convertTick, registerEventHandler ffi.Func

	signalCreate, signalDestroy, signalStore, signalWaitAny ffi.Func

	queueCreate, queueDestroy, queueProfile, queuePriority ffi.Func
	loadReadIndex, loadWriteIndex, swapWriteIndex          ffi.Func
	queueInfo                                              ffi.Func // since ROCm 6.2
}

// Load loads and starts ROCr. It is never shut down: ROCr cannot take back a
// fault handler, and other libraries in the process may share it. After an
// error, the next call tries again.
func Load() (*Runtime, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.runtime == nil {
		r, err := bind()
		if err != nil {
			return nil, err
		}
		if err := call(r.init); err != nil {
			return nil, err
		}
		loaded.runtime = r
	}
	return loaded.runtime, nil
}

var loaded struct {
	sync.Mutex
	runtime *Runtime
}

func bind() (*Runtime, error) {
	library, err := ffi.Load("libhsa-runtime64.so.1", "/opt/rocm/lib/libhsa-runtime64.so.1")
	if err != nil {
		return nil, err
	}
	r := &Runtime{Library: library}
	for symbol, f := range map[string]*ffi.Func{
		"hsa_init":            &r.init,
		"hsa_system_get_info": &r.systemInfo,
		"hsa_iterate_agents":  &r.iterateAgents,
		"hsa_agent_get_info":  &r.agentInfo,

		"hsa_amd_profiling_convert_tick_to_system_domain": &r.convertTick,
		"hsa_amd_register_system_event_handler":           &r.registerEventHandler,

		"hsa_amd_signal_create":      &r.signalCreate,
		"hsa_signal_destroy":         &r.signalDestroy,
		"hsa_signal_store_screlease": &r.signalStore,
		"hsa_amd_signal_wait_any":    &r.signalWaitAny,

		"hsa_queue_create":                       &r.queueCreate,
		"hsa_queue_destroy":                      &r.queueDestroy,
		"hsa_amd_profiling_set_profiler_enabled": &r.queueProfile,
		"hsa_amd_queue_set_priority":             &r.queuePriority,
		"hsa_queue_load_read_index_scacquire":    &r.loadReadIndex,
		"hsa_queue_load_write_index_scacquire":   &r.loadWriteIndex,
		"hsa_queue_cas_write_index_scacq_screl":  &r.swapWriteIndex,
	} {
		if *f, err = library.Func(symbol); err != nil {
			return nil, err
		}
	}
	r.queueInfo, _ = library.Func("hsa_amd_queue_get_info")
	return r, nil
}

// call calls a function that returns an hsa_status_t.
func call(f ffi.Func, args ...uintptr) error { return check(f, f.Call(args...)) }

func check(f ffi.Func, result uintptr) error {
	if status := Status(result); status != Success {
		return fmt.Errorf("%s: %w", f.Name, status)
	}
	return nil
}

// get calls a function whose last parameter receives up to 64 bits.
func get(f ffi.Func, args ...uintptr) (uint64, error) {
	frame := ffi.NewFrame()
	defer frame.Free()
	frame.Words[0] = 0
	var all [8]uintptr
	err := check(f, frame.Call(f, append(append(all[:0], args...), frame.Address(0))...))
	return frame.Words[0], err
}
