package queue

import (
	"errors"
	"fmt"
	"math/bits"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/pool"
)

// An AQLRing is the memory and the doorbell of a queue of AQL packets.
type AQLRing interface {
	// Packets returns the slots, a power of two of them.
	Packets() []aql.Packet
	ReadIndex() uint64
	WriteIndex() uint64
	// Advance swaps the write index from place to end, or reports that it had moved.
	Advance(place, end uint64) bool
	// Ring tells the processor of the published packets [place, end). Producers
	// ring at the same time and in any order.
	Ring(place, end uint64)
}

// An AQLSignal is a signal that packets can name. Its Handle is what they hold.
// A processor subtracts one on completion, so Reset sets it to one, or to
// [AQLCounterStart] if it is a counter.
type AQLSignal interface {
	pool.NativeSignal
	Value() int64
}

// AQLCounterStart is the value from which a queue's counter counts down.
const AQLCounterStart = 1 << 62

// aqlBelow is the value that a counter falls below when it reaches count.
func aqlBelow(count uint64) int64 { return AQLCounterStart - int64(count) + 1 }

// AQLKinds are the pools that a writer plans with.
type AQLKinds struct {
	Signal  *pool.SignalKind
	Timed   *pool.SignalKind
	Counter *pool.SignalKind // nil to give every marker a signal of its own
}

// An AQLWriter turns ops into packets, from any number of goroutines at once.
// It is a [pool.Reserver] and, with Traits and Close added, a [pool.Queue]. A type
// that embeds it sees markers in both Submit and SubmitOne.
//
// Every packet has the barrier bit, so completions come in ring order and one
// counter can stand for the whole queue.
type AQLWriter struct {
	ring    AQLRing
	packets []aql.Packet
	kinds   AQLKinds
	counter AQLSignal
	count   aql.Signal // the counter's handle
	// roomUntil spares producers a read of the processor's cache line: slots before it are free.
	roomUntil atomic.Uint64
}

// NewAQLWriter returns a writer for ring, and takes its counter from host.
func NewAQLWriter(ring AQLRing, kinds AQLKinds, host pool.Host) (*AQLWriter, error) {
	w := &AQLWriter{ring: ring, packets: ring.Packets(), kinds: kinds}
	if len(w.packets) < minAQLDepth {
		return nil, fmt.Errorf("tidemark: a ring of %d packets is below the minimum of %d", len(w.packets), minAQLDepth)
	}
	if kinds.Counter != nil {
		counter, err := host.Counter(kinds.Counter)
		if err != nil {
			return nil, err
		}
		w.counter, w.count = counter.(AQLSignal), aql.Signal(counter.Handle())
	}
	return w, nil
}

const (
	minAQLDepth     = 8 // the longest op: five waits, the work and a count
	defaultAQLDepth = 2048
	maxAQLDepth     = 1 << 20
)

// AQLDepth is the size of an own ring for a stream's configuration.
func AQLDepth(config pool.QueueConfig) (int, error) {
	switch depth := config.Depth; {
	case depth == 0:
		return defaultAQLDepth, nil
	case depth < 0 || depth > maxAQLDepth:
		return 0, fmt.Errorf("%w: a ring holds up to %d packets, not %d", pool.ErrExhausted, maxAQLDepth, depth)
	default:
		return 1 << bits.Len(uint(max(depth, minAQLDepth)-1)), nil
	}
}

// Plan implements [pool.Queue].
func (w *AQLWriter) Plan(need pool.Need) pool.Plan {
	plan := pool.Plan{Counted: w.counter != nil}
	switch {
	case need.Timed:
		plan.Signal = w.kinds.Timed
	case need.Native || !plan.Counted:
		plan.Signal = w.kinds.Signal
	}
	return plan
}

// Passed implements [pool.Queue].
func (w *AQLWriter) Passed() uint64 { return uint64(AQLCounterStart - w.counter.Value()) }

// Capacity implements [pool.Reserver].
func (w *AQLWriter) Capacity() int { return len(w.packets) }

// Position implements [pool.Reserver].
func (w *AQLWriter) Position() uint64 { return w.ring.WriteIndex() }

// Reserve implements [pool.Reserver]. It claims only slots that are already
// free, so a producer never waits while it holds the processor up.
func (w *AQLWriter) Reserve(op pool.Op) (place, end uint64, ok bool) {
	length := uint64(bodyLength(&op))
	if op.Signal != nil && op.Counted {
		length++
	}
	return w.reserve(length)
}

// ReserveOne implements [pool.Reserver].
func (w *AQLWriter) ReserveOne() (place uint64, ok bool) {
	place, _, ok = w.reserve(1)
	return place, ok
}

// SubmitOne implements [pool.Reserver].
func (w *AQLWriter) SubmitOne(place uint64, call func(), signal pool.NativeSignal, scope pool.Scope) {
	header, slot := aql.BarrierAnd, w.slot(place)
	if call != nil {
		header = aql.AgentDispatch
	}
	slot.Extra, slot.Args, slot.Completion = 0, [6]uint64{}, w.completion(signal)
	slot.StoreHeader((header | aql.Barrier).Widen(aql.Scope(scope)))
	w.ring.Ring(place, place+1)
}

func (w *AQLWriter) completion(signal pool.NativeSignal) aql.Signal {
	if signal == nil {
		return w.count
	}
	return aql.Signal(signal.Handle())
}

func (w *AQLWriter) reserve(length uint64) (place, end uint64, ok bool) {
	for {
		place = w.ring.WriteIndex()
		end = place + length
		if end > w.roomUntil.Load() {
			limit := w.ring.ReadIndex() + uint64(len(w.packets))
			if end > limit {
				return 0, 0, false
			}
			w.roomUntil.Store(limit)
		}
		if w.ring.Advance(place, end) {
			return place, end, true
		}
	}
}

// bodyLength counts an op's packets up to the one that carries its first completion.
func bodyLength(op *pool.Op) int {
	barrierAnd, others := 0, 0
	for _, wait := range op.Waits {
		if wait.Count == 0 {
			barrierAnd = 1
		} else {
			others++
		}
	}
	if op.Call != nil || op.Packet != nil {
		others++
	}
	return max(barrierAnd+others, 1)
}

// Cancel implements [pool.Reserver].
func (w *AQLWriter) Cancel(place, end uint64) {
	for index := place; index != end; index++ {
		w.slot(index).Publish(&aql.Packet{Header: aql.BarrierAnd})
	}
	w.ring.Ring(place, end)
}

// CheckPacket implements [pool.Reserver].
func (w *AQLWriter) CheckPacket(bytes *[64]byte) error {
	packet := aql.FromBytes(bytes)
	if kind := packet.Header.Kind(); kind == aql.VendorSpecific || kind == aql.Invalid || packet.Header.Type() > aql.BarrierOr {
		return fmt.Errorf("tidemark: Loan.Packet has the header %#x, which is no packet's", uint32(packet.Header))
	}
	if packet.Completion != 0 {
		return errors.New("tidemark: Loan.Packet has a completion signal, where the mark's must go")
	}
	return nil
}

func (w *AQLWriter) slot(index uint64) *aql.Packet { return &w.packets[index&uint64(len(w.packets)-1)] }

// BodyEnd is the index after the packet that holds op's work.
func (w *AQLWriter) BodyEnd(op *pool.Op) uint64 { return op.Place + uint64(bodyLength(op)) }

// Submit implements [pool.Queue]. It writes a barrier-AND for the signals, a
// barrier-value for each counter, the work, and a barrier-AND for the count if
// the work's one completion is taken by a signal.
func (w *AQLWriter) Submit(op pool.Op) error {
	next, last := op.Place, w.BodyEnd(&op)-1
	completion := w.completion(op.Signal)
	// Packets are built in their slots: a copy of one that was just written stalls the processor.
	blank := func() *aql.Packet {
		slot := w.slot(next)
		slot.Extra, slot.Args, slot.Completion = 0, [6]uint64{}, 0
		return slot
	}
	publish := func(slot *aql.Packet, header aql.Header) {
		if next >= last {
			header, slot.Completion = header.Widen(aql.Scope(op.Scope)), completion
		}
		slot.StoreHeader(header | aql.Barrier)
		next++
	}

	signals := 0
	for _, wait := range op.Waits {
		if wait.Count == 0 {
			signals++
			continue
		}
		slot := blank()
		slot.Args[0], slot.Args[1] = uint64(wait.Signal.Handle()), uint64(aqlBelow(wait.Count))
		slot.Args[2], slot.Args[3] = ^uint64(0), uint64(aql.Less)
		publish(slot, aql.BarrierValue)
	}
	if signals > 0 {
		slot, filled := blank(), 0
		for _, wait := range op.Waits {
			if wait.Count == 0 {
				slot.Args[filled] = uint64(wait.Signal.Handle())
				filled++
			}
		}
		publish(slot, aql.BarrierAnd)
	}
	switch {
	case op.Call != nil:
		publish(blank(), aql.AgentDispatch)
	case op.Packet != nil:
		slot, packet := w.slot(next), aql.FromBytes(op.Packet)
		slot.Extra, slot.Args, slot.Completion = packet.Extra, packet.Args, packet.Completion
		publish(slot, packet.Header)
	case next == op.Place:
		publish(blank(), aql.BarrierAnd)
	}
	if op.Signal != nil && op.Counted {
		completion = w.count
		publish(blank(), aql.BarrierAnd)
	}
	w.ring.Ring(op.Place, next)
	return nil
}
