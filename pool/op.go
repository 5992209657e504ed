package pool

// MaxWaits is the most dependencies in one op, as in an AQL barrier. Longer lists are chained.
const MaxWaits = 5

// An Op is one submission to a [Queue]: it waits, then works, then completes.
// It is a barrier: it completes after all earlier work on the queue, and later
// work starts after it.
type Op struct {
	// Seq numbers the marker: 1, 2, 3 and so on, in queue order. It is zero for
	// an op that is no marker: waits that hold nothing, or a record of Signal
	// for a graph. On a Reserver every op is a marker.
	Seq uint64
	// Place is where a Reserver reserved room.
	Place uint64

	// Waits must not be kept after Submit returns.
	Waits []Dependency

	// At most one of these three is set.
	Call   func()           // to be run by [Host.Run]
	Work   func(Loan) error // appends the user's work; the queue lends it Waits and Signal, or does those itself
	Packet *[64]byte        // the user's AQL packet, which gets the barrier bit, the scope and the completion

	Signal   NativeSignal // to complete, or nil
	Counted  bool         // the queue's counter must reach Seq, after Signal completes
	Timed    bool         // Signal must get a stamp
	Lazy     bool         // it is sent for lazy marks, perhaps while the user is at work on the queue
	External bool         // under capture, Waits and Signal become nodes of the graph
	Scope    Scope
}

// A Dependency is a point that a queue or a sleeper waits for.
type Dependency struct {
	Signal NativeSignal
	// Count is zero to wait for Signal's completion. Otherwise Signal is a
	// queue's counter, and Count is the Seq that it must reach.
	Count uint64
	// Seq is set only for a [Sleeper]. It is the number of the marker that it waits for.
	Seq uint64
}

// A Scope says how far the writes before a marker are released. Greater is wider.
type Scope uint8

// The scopes, with the values of an AQL header.
const (
	ScopeNone Scope = iota
	ScopeDevice
	ScopeSystem
)

// A Need is what a marker must offer, and how its stream is being used.
type Need struct {
	Scope    Scope
	Timed    bool // a signal with a stamp is required
	Native   bool // a signal is required
	Blocking bool // waiters will sleep at once
	Lazy     bool // it covers lazy marks
	NoWait   bool // Submit must not wait for room
	Handover bool // the host will wait for it, and the queue for the host
	Last     bool // it ends a stream that is closing, and most likely idle
	Holding  bool // nobody asked for it: it only tells when the op's waits are over

	// The rest is filled only for queues that have a counter and are not Reservers.
	Sent    uint64 // the Seq of the last marker sent
	Depth   uint64 // markers sent and not known finished
	Polls   int    // queries that looked at the device since the last marker, up to [MaxPolls]
	Waited  bool   // the host waited since the last marker
	Awaited bool   // another stream waited since the last marker
}

// MaxPolls is where Need.Polls stops counting.
const MaxPolls = 15

// A Plan has a signal, a count, or both. A Reserver's plans are all Counted or
// none is, and depend only on Timed and Native.
type Plan struct {
	Signal  *SignalKind
	Counted bool
	// MayWait says that Submit cannot keep to Need.NoWait this time. Another
	// goroutine then sends the marker, and asks for its plan again. It is not for a Reserver.
	MayWait bool
}

// A Loan is what a runtime gets for a submission of its own. See [Stream.Carry] and [Stream.Offload].
type Loan struct {
	// Signal is the native signal that the work must complete, or zero if that is done for it.
	Signal uintptr
	// Waits are the native signals that the work must wait for. The slice is valid during the call.
	Waits []uintptr
	// Packet is set on AQL queues: fill it with the packet to send.
	Packet *[64]byte
}

// A Host is a queue's way back to its stream.
type Host struct{ stream *Stream }

// Counter takes a pooled signal as the queue's counter. It may be called once,
// in NewQueue. The signal returns to its pool when the queue has closed and no
// other queue waits on it; after Reset it must count from zero again.
func (h Host) Counter(kind *SignalKind) (NativeSignal, error) {
	counter, err := h.stream.device.signals.take(kind, nil)
	if err != nil {
		return nil, err
	}
	h.stream.counter = counter
	return counter.Value.native, nil
}

// Interrupt tells the stream that an op has finished and left the queue.
func (h Host) Interrupt() { h.stream.interrupt() }

// Run runs an Op.Call, unless the stream has failed. The op completes all the same.
func (h Host) Run(call func()) {
	s := h.stream
	cause := s.cause.Load()
	if cause != nil {
		s.seal(*cause) // whoever stored it may not have got that far
	}
	if ending := s.device.sealIfEnding(); !ending && cause == nil {
		call()
	}
}

// Fail is [Device.Fail].
func (h Host) Fail(err error) { h.stream.device.Fail(err) }
