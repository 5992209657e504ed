// Package control steers the stand-in Level Zero driver from tests and
// benchmarks: it reads the driver's call counts and injects faults. The driver
// is one for the whole process, so tests that use it do not run in parallel.
package control

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/l0"
)

// ErrAbsent says that the process does not run over the stand-in.
var ErrAbsent = errors.New("not under hw/standin/run l0")

// A StandIn is the loaded stand-in driver.
type StandIn struct {
	calls map[string]uintptr // the driver's number for each entry point

	name, count, fail, hang, hanging, live, freeze, health, instant ffi.Func
}

// Load finds the stand-in.
func Load() (*StandIn, error) { return load() }

var load = sync.OnceValues(func() (*StandIn, error) {
	path := os.Getenv("TIDEMARK_L0_STANDIN")
	if path == "" {
		return nil, ErrAbsent
	}
	library, err := ffi.Load(path)
	if err != nil {
		return nil, err
	}
	s := &StandIn{calls: map[string]uintptr{}}
	for symbol, f := range map[string]*ffi.Func{
		"call_name": &s.name, "call_count": &s.count, "fail": &s.fail, "hang": &s.hang, "hanging": &s.hanging,
		"live": &s.live, "freeze_clock": &s.freeze, "set_health": &s.health, "set_instant": &s.instant,
	} {
		if *f, err = library.Func("standin_" + symbol); err != nil {
			return nil, err
		}
	}
	name := make([]byte, 128)
	for call := uintptr(0); ; call++ {
		length := s.name.CallPtr(call, uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)))
		if length == 0 {
			return s, nil
		}
		s.calls[string(name[:length])] = call
	}
})

func (s *StandIn) number(call string) uintptr {
	number, ok := s.calls[call]
	if !ok {
		panic(fmt.Sprintf("the stand-in has no entry point %q", call))
	}
	return number
}

// Calls holds how often each entry point was called. Those never called are left out.
type Calls map[string]int

// Total is the number of calls to all entry points.
func (c Calls) Total() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

// Count returns the calls that reach the driver, from any goroutine, while fn runs.
func (s *StandIn) Count(fn func()) Calls {
	before := make([]uintptr, len(s.calls))
	for _, number := range s.calls {
		before[number] = s.count.Call(number)
	}
	fn()
	calls := Calls{}
	for name, number := range s.calls {
		if count := s.count.Call(number) - before[number]; count > 0 {
			calls[name] = int(count)
		}
	}
	return calls
}

// Fail makes the nth call from now to one entry point fail and do nothing.
// Disarm withdraws the fault and reports whether it had struck.
func (s *StandIn) Fail(call string, nth int, result l0.Result) (disarm func() (struck bool)) {
	s.fail.Call(s.number(call), uintptr(nth), uintptr(result))
	return func() bool { return uint8(s.fail.Call(s.number(call), 0, 0)) == 0 }
}

// Hang blocks calls to the entry points until resume is called.
func (s *StandIn) Hang(calls ...string) (resume func()) {
	set := func(hangs uintptr) {
		for _, call := range calls {
			s.hang.Call(s.number(call), hangs)
		}
	}
	set(1)
	return func() { set(0) }
}

// Hanging is the number of threads that Hang holds now.
func (s *StandIn) Hanging() int { return int(uint32(s.hanging.Call())) }

// Objects counts native objects.
type Objects struct{ Contexts, Allocations, Pools, Events, Lists int }

// Live counts the objects that exist now.
func (s *StandIn) Live() Objects {
	live := func(kind uintptr) int { return int(s.live.Call(kind)) }
	return Objects{live(0), live(1), live(2), live(3), live(4)}
}

// FreezeClock stops every device's clock at ticks, until thaw is called.
func (s *StandIn) FreezeClock(ticks uint64) (thaw func()) {
	s.freeze.Call(1, uintptr(ticks))
	return func() { s.freeze.Call(0, 0) }
}

// A Loss is a way to lose the device.
type Loss uintptr

// The losses differ in which call reports them.
const (
	Hung     Loss = 1 // zeDeviceGetStatus
	Released Loss = 2 // zeContextGetStatus
)

// Lose stops the lists of every context that exists, for good. After heal, new contexts work.
func (s *StandIn) Lose(loss Loss) (heal func()) {
	s.health.Call(uintptr(loss))
	return func() { s.health.Call(0) }
}

// Instant makes an append run whatever it can before it returns, until undo is
// called. That keeps the waking of the stand-in's threads out of a measurement.
func (s *StandIn) Instant() (undo func()) {
	s.instant.Call(1)
	return func() { s.instant.Call(0) }
}
