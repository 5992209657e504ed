package hsa

import (
	"structs"
	"sync/atomic"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
)

// A Signal is an amd_signal_t, in ROCr's memory. Its address is its hsa_signal_t.
type Signal struct {
	_    structs.HostLayout
	Kind SignalKind
	// value is, in a doorbell, the address of the hardware's register.
	value   int64
	mailbox uintptr
	_       [2]uint32
	// Start and End are written before the value falls, on queues that profile.
	Start, End uint64
	_          [2]uint64
}

// A SignalKind tells plain signals from doorbells.
type SignalKind int64

// The kinds. The doorbell of a profiler's intercept queue is a UserSignal.
const (
	UserSignal     SignalKind = 1
	Doorbell       SignalKind = -1
	LegacyDoorbell SignalKind = -2
)

// Alignment is that of every signal and queue.
const Alignment = 64

// Handle returns the hsa_signal_t.
func (s *Signal) Handle() uintptr { return uintptr(unsafe.Pointer(s)) }

// Marker returns a packet that completes the signal after all earlier packets, at system scope.
func (s *Signal) Marker() aql.Packet {
	return aql.Packet{Header: (aql.BarrierAnd | aql.Barrier).Widen(aql.ScopeSystem), Completion: aql.Signal(s.Handle())}
}

// Load acquires what the packet that changed the value released.
func (s *Signal) Load() int64 { return atomic.LoadInt64(&s.value) }

// Store sets the value. Packets see it, but it wakes no thread: [Runtime.Store] does.
func (s *Signal) Store(value int64) { atomic.StoreInt64(&s.value, value) }

// Interrupts reports whether a thread can sleep on the signal. ROCr spins on the others.
func (s *Signal) Interrupts() bool { return s.mailbox != 0 }

// Register returns a [Doorbell]'s hardware register, for [Ring].
func (s *Signal) Register() *uint64 { return ffi.Pointer[uint64](uintptr(s.value)) }

const (
	signalGPUOnly = 1
	waitBlocked   = 0
)

// NewSignal makes a signal. One that asks for an interrupt silently gets none
// once the process has used up the kernel's 4,096.
func (r *Runtime) NewSignal(value int64, interrupt bool) (*Signal, error) {
	var attributes uintptr
	if !interrupt {
		attributes = signalGPUOnly
	}
	handle, err := get(r.signalCreate, uintptr(value), 0, 0, attributes)
	if err != nil {
		return nil, err
	}
	return ffi.Pointer[Signal](uintptr(handle)), nil
}

// DestroySignal frees a signal that no packet names any more.
func (r *Runtime) DestroySignal(s *Signal) error { return call(r.signalDestroy, s.Handle()) }

// Store sets a signal with release order and wakes its sleepers, or rings a doorbell of any kind.
func (r *Runtime) Store(s *Signal, value int64) { r.signalStore.Call(s.Handle(), uintptr(value)) }

// A Limit is reached when its signal's value is below Below.
type Limit struct {
	Signal *Signal
	Below  int64
}

// WaitEither blocks the thread until a or b is reached, and may return early.
// It orders no memory. ROCr spins for 200 µs and then sleeps, unless a signal
// has no interrupt or, on older kernels, has another waiter.
func (r *Runtime) WaitEither(a, b Limit) {
	const signals, conditions, values, forever = 0, 2, 3, ^uintptr(0)
	frame := ffi.NewFrame()
	frame.Words[signals], frame.Words[signals+1] = uint64(a.Signal.Handle()), uint64(b.Signal.Handle())
	frame.Words[conditions] = uint64(aql.Less)<<32 | uint64(aql.Less)
	frame.Words[values], frame.Words[values+1] = uint64(a.Below), uint64(b.Below)
	frame.Call(r.signalWaitAny, 2, frame.Address(signals), frame.Address(conditions), frame.Address(values), forever, waitBlocked, 0)
	frame.Free()
}
