package pool

import "time"

// An Adapter connects one device of one vendor to this package, which does the
// rest: numbering, pooling, waiting, faults and closing. Adapters may also
// implement [Trimmer] and [SignalBorrower].
//
// Any method here, on a [Queue] or on a [NativeSignal] may be called from any
// OS thread, and none after the object's Close or Destroy. An error names the
// driver call that failed, and matches [ErrDeviceLost] if the device is gone.
// An error while observing progress (Done, Sleep, Check) always fails the device.
type Adapter interface {
	// Traits is called once.
	Traits() DeviceTraits
	// NewQueue makes a native queue or adopts the caller's.
	NewQueue(QueueConfig) (Queue, error)
	// Check reports a fault. It is called at least every 25 ms while work is pending.
	Check() error
	// Elapsed subtracts the stamps of two finished timed signals.
	Elapsed(start, end NativeSignal) (time.Duration, error)
	// Times places a finished timed signal's stamps on the host's clock.
	Times(NativeSignal) (start, end time.Time, err error)
	// Close is called last, after every queue and signal. If the device is
	// lost, it must not wait, and must keep what the hardware may still write.
	// lost is also set if a signal or a borrower's work had to be left in flight.
	Close(lost bool) error
}

// DeviceTraits describes an adapter's device.
type DeviceTraits struct {
	Info    Info
	Variant string        // the variant in use
	Context uintptr       // the native context, if the vendor has such a thing
	Kinds   []*SignalKind // every kind that the adapter uses
	Gate    *SignalKind   // the kind, among Kinds, whose signals are [GateSignal]s; nil if it has no gates
}

// A SignalKind is one pool of interchangeable native signals. It serves one device.
type SignalKind struct {
	// New makes a signal that is ready for use. No lock is held around it,
	// except in a Call or an Offload, and after a failed Submit.
	New func() (NativeSignal, error)
	// Batch is how many signals to make, at least, when the pool is empty.
	Batch int
	// Snapshot says that a submitted wait keeps its meaning when the signal is
	// reused or destroyed. Otherwise the signal is held until the wait is over.
	Snapshot bool
	// SlowReset asks that Reset be called in the background where possible.
	SlowReset bool

	pool signalPool
}

// A NativeSignal is a vendor's completion object.
type NativeSignal interface {
	// Handle is the vendor's name for the signal.
	Handle() uintptr
	// Reset readies a used signal for its next use. Nothing native refers to it then.
	Reset() error
	// Done reports, without waiting, whether the signal's op has finished.
	Done() (bool, error)
	// Destroy frees the signal. inFlight is set for a signal that the hardware may
	// still touch: on a lost device, or if no marker could follow a failed Submit.
	Destroy(inFlight bool) error
}

// A GateSignal is a signal that the host completes.
type GateSignal interface {
	NativeSignal
	// Open completes the signal, after all of the caller's earlier writes. It
	// may come before the wait is submitted, and must not wait for the device.
	Open() error
}

// A Trimmer is an adapter that frees idle memory of its own after signals were destroyed.
type Trimmer interface{ Trim() }

// A SignalBorrower is an adapter that can query and await another library's native event.
type SignalBorrower interface {
	// BorrowSignal wraps the event. Reset and Destroy are never called on the
	// result. The kind tells how waits on it behave.
	BorrowSignal(handle uintptr) (NativeSignal, *SignalKind, error)
}

// QueueConfig is what a queue is made from.
type QueueConfig struct {
	Borrowed   bool
	Native     uintptr // the caller's queue, if Borrowed
	Priority   int     // zero is the default, and higher runs sooner; clamp it to the device's range
	OutOfOrder bool
	Locked     bool // the caller gave the lock that guards its own submissions
	Depth      int  // the packets that an own ring should hold; zero is the adapter's default
	Host       Host
}

// A Queue is the native side of a stream. It may also implement [Reserver],
// [Sleeper], [Idler] and [Capturer]. Unless it is a Reserver, calls of Submit never
// overlap, and arrive in sequence order.
type Queue interface {
	// Traits is called once.
	Traits() QueueTraits
	// Plan chooses how the next marker shows its completion. It may overlap Submit
	// or another Plan only on a [Reserver], or if one of them has Need.Native.
	Plan(Need) Plan
	// Submit appends an op. After an error the same Seq is submitted again, as a plain marker.
	// Only a lost device may fail it once the queue has taken its count, or an untimed Signal that is all of it.
	Submit(Op) error
	// Passed loads the queue's counter: the Seq of the last finished op that
	// was Counted, or zero. It is called only if the queue took a [Host.Counter].
	Passed() uint64
	// Close frees the queue, or lets go of a borrowed one. Every marker has
	// finished, unless the device or a borrower's is lost; then Close must not wait.
	Close(lost bool) error
}

// QueueTraits describes a queue.
type QueueTraits struct {
	// Native is the queue's handle, or zero. A borrowed queue is the same as any of its vendor's with that handle.
	Native uintptr
	// CallerOnly says that only the stream's user may submit, so lazy marks are exact.
	CallerOnly bool
	// ExclusiveAppends says that submissions must not overlap. Without the user's
	// lock, lazy marks become exact once Stream.Native or Stream.Carry has handed the queue out.
	ExclusiveAppends bool
	// ThreadBound says that Native names another queue on each OS thread.
	ThreadBound bool
	// Synchronous says that Submit returns only when the op has run. Such a
	// queue cannot stand behind a gate, so the host waits in its place.
	Synchronous bool
	// SharesHardware says that a queue which stands at a gate may stall others.
	SharesHardware bool
	// GoMemory says that Passed and Position read only memory that the
	// collector owns. They then run unguarded, and may be called after Close.
	GoMemory bool
	// AwaitsCounters says that Submit accepts a [Dependency] on a counter.
	// Otherwise the host relays waits for markers that have no signal.
	AwaitsCounters bool
	// Interrupts says that the queue calls [Host.Interrupt] after every op, and
	// [Host.Fail] after a fault. Nothing then polls it, or calls Check for it.
	Interrupts bool
	// RunsCalls says that Submit accepts Op.Call. Otherwise a call is a marker and a gate.
	RunsCalls bool
	// Carries says that Submit accepts Op.Work or, on a Reserver, Op.Packet.
	Carries bool
}

// A Reserver is a queue that is a ring in memory, with a write index that the
// stream's user may share. Its ops are submitted at the same time and under no
// lock: each is reserved, then numbered, then submitted at its Place. If a
// later reservation was numbered first, the op is cancelled and tries again.
type Reserver interface {
	// Capacity is the ring's size in packets, a power of two.
	Capacity() int
	// Position loads the write index.
	Position() uint64
	// Reserve claims the packets [place, end) for op, or reports that there is no room.
	Reserve(op Op) (place, end uint64, ok bool)
	// ReserveOne and SubmitOne are Reserve and Submit for the commonest op: one
	// packet with no waits, which may run a call, and completes signal or else the count.
	ReserveOne() (place uint64, ok bool)
	SubmitOne(place uint64, call func(), signal NativeSignal, scope Scope)
	// Cancel fills a reservation with packets that do nothing.
	Cancel(place, end uint64)
	// CheckPacket refuses a user's packet that would stop the queue.
	CheckPacket(*[64]byte) error
}

// A Sleeper is a queue whose driver can put a thread to sleep until a marker
// finishes. Without it, long waits poll, ever less often and at least every 16 ms.
type Sleeper interface {
	// Sleep returns when until may have been reached or Wake was called, and
	// may return early. Calls on one queue never overlap.
	Sleep(until Dependency) error
	// Wake ends the Sleep that is under way, or else the next one. If the
	// driver cannot do that, Sleep must return every few milliseconds.
	Wake()
}

// An Idler is a queue that is no [Reserver], and can tell that it has no work for less than a marker costs.
type Idler interface {
	// Idle reports, without waiting, whether all work has finished and its writes are visible
	// to the host. It may always say no. It is called only when every marker has
	// finished, and neither under capture nor beside Submit.
	Idle() (bool, error)
}

// A Capturer is a queue whose work the caller can capture into a graph.
type Capturer interface {
	// Capture identifies the capture that the queue is part of, or returns zero.
	// It may overlap Submit. If a submission would ruin another queue's
	// capture, its error matches [ErrCaptured].
	Capture() (id uint64, err error)
}

// A CaptureSensor is a [Capturer] whose Capture must not overlap the beginning
// or end of a capture. Capture is then called only when the user records or
// waits inside one, and Capturing at any time.
type CaptureSensor interface {
	// Capturing reports whether Capture would return an id, and has its errors.
	Capturing() (bool, error)
}
