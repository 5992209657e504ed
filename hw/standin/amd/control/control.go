// Package control steers the AMD stand-in from tests and benchmarks, and plays
// the runtime that embeds tidemark: it writes packets of its own. There is one
// stand-in for the whole process, so tests that use it do not run in parallel.
package control

import (
	"errors"
	"os"
	"sync"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
)

// ErrAbsent says that the process does not run over the stand-in.
var ErrAbsent = errors.New("not under hw/standin/run hsa or hip")

// A StandIn is the stand-in driver, with ROCr started on it.
type StandIn struct {
	Runtime  *hsa.Runtime
	CPU, GPU hsa.AgentInfo

	hang, work, trap, fault, copy ffi.Func
	// These are the tool library's, which is loaded only under hw/standin/run hsa.
	calls, liveObjects, failCall, failedCall, hangCreation, loseWakeups ffi.Func

	lastWork atomic.Pointer[Work]
}

// Load finds the stand-in.
func Load() (*StandIn, error) { return load() }

var load = sync.OnceValues(func() (s *StandIn, err error) {
	if os.Getenv("TIDEMARK_AMD_TOPOLOGY") == "" {
		return nil, ErrAbsent
	}
	s = new(StandIn)
	if s.Runtime, err = hsa.Load(); err != nil {
		return nil, err
	}
	agents, err := s.Runtime.Agents()
	if err != nil {
		return nil, err
	}
	s.CPU, s.GPU = agents[0], agents[1]
	if s.copy, err = s.Runtime.Library.Func("hsa_amd_memory_async_copy"); err != nil {
		return nil, err
	}
	err = bind("libtidemark-amd-driver.so", map[string]*ffi.Func{"hang": &s.hang, "work": &s.work, "trap": &s.trap, "fault": &s.fault})
	if tool := os.Getenv("HSA_TOOLS_LIB"); tool != "" && err == nil {
		err = bind(tool, map[string]*ffi.Func{
			"calls": &s.calls, "live_objects": &s.liveObjects, "fail_call": &s.failCall, "failed_call": &s.failedCall,
			"hang_creation": &s.hangCreation, "lose_wakeups": &s.loseWakeups,
		})
	}
	return s, err
})

func bind(name string, symbols map[string]*ffi.Func) error {
	library, err := ffi.Load(name)
	if err != nil {
		return err
	}
	for symbol, f := range symbols {
		if *f, err = library.Func("standin_" + symbol); err != nil {
			return err
		}
	}
	return nil
}

// Hang stops the GPU without a word. It has read every packet rung so far.
func (s *StandIn) Hang() { s.hang.Call(1) }

// Resume ends a hang.
func (s *StandIn) Resume() { s.hang.Call(0) }

// Calls counts the program's calls into ROCr.
func (s *StandIn) Calls() int64 { return int64(s.calls.Call()) }

// LiveObjects counts the signals and queues that the program holds.
func (s *StandIn) LiveObjects() int64 { return int64(s.liveObjects.Call()) }

// FailCall makes the nth fallible call from now fail, or none if n is zero.
func (s *StandIn) FailCall(n int) { s.failCall.Call(uintptr(n)) }

// FailedCall names the call that has failed since FailCall, if any.
func (s *StandIn) FailedCall() string {
	name := make([]byte, 128)
	return string(name[:int32(s.failedCall.CallPtr(uintptr(unsafe.Pointer(&name[0])), uintptr(len(name))))])
}

// HangCreation makes signal creations wait, and reports whether one is under way.
func (s *StandIn) HangCreation() bool { return int32(s.hangCreation.Call(1)) > 0 }

// ResumeCreation lets them go on.
func (s *StandIn) ResumeCreation() { s.hangCreation.Call(0) }

// LoseWakeups makes each of the next n destructions of a queue sleep until another begins.
func (s *StandIn) LoseWakeups(n int) { s.loseWakeups.Call(uintptr(n)) }

// Copy starts ROCr's asynchronous copy, which follows waits and completes signal.
// The caller keeps both slices alive until then.
func (s *StandIn) Copy(to, from []byte, waits []uintptr, signal uintptr) error {
	status := hsa.Status(s.copy.CallPtr(
		uintptr(unsafe.Pointer(&to[0])), uintptr(s.GPU.Agent), uintptr(unsafe.Pointer(&from[0])), uintptr(s.CPU.Agent),
		uintptr(len(from)), uintptr(len(waits)), uintptr(unsafe.Pointer(unsafe.SliceData(waits))), signal))
	if status != hsa.Success {
		return status
	}
	return nil
}
