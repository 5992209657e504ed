package pool

import (
	"errors"
	"fmt"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// A signal is a counted reference to a native signal. It is held by its slot in
// a stream's window until the watermark passes, by each barrier that waits on
// it, by a timed event, and for a moment by whoever asks the driver about it.
//
// Anyone may try to retain a signal through a stale index, and must then check
// that it is still the one they wanted before reading a plain field.
type signal = ring.Node[signalState]

type signalState struct {
	refs atomic.Int64
	// behind is a count that the stream's counter reaches no later than this
	// marker finishes. While the counter is short of it, no driver call is needed.
	behind atomic.Uint64

	// The taker writes the rest while refs is zero, or before it publishes the index.
	native NativeSignal
	kind   *SignalKind
	timed  bool
}

// A signalPool holds the idle signals of one kind.
type signalPool struct {
	ready ring.FreeList[signalState]
	used  ring.FreeList[signalState] // not yet Reset
	idle  surplus
}

// A signalManager recycles a device's native signals. Releasing one never calls
// the driver, so it is safe at any time; take needs a guard.
type signalManager struct {
	device   *Device
	slab     *ring.Slab[signalState]
	kinds    []*SignalKind
	live     atomic.Int64
	created  atomic.Int64
	creating atomic.Int64 // takers that are inside SignalKind.New
	tended   atomic.Int64 // removals from the pools that were the keeper's
	idle     slabSurplus
}

const (
	slowResetReserve = 128 // used signals that may wait for the keeper before takers reset them
	largestBatch     = 256
)

func (m *signalManager) init(d *Device, kinds []*SignalKind) {
	m.device, m.kinds = d, kinds
	m.slab = ring.NewSlab[signalState](ring.MaxIndex, nil)
	for _, kind := range kinds {
		kind.pool = signalPool{ready: m.slab.NewFreeList(), used: m.slab.NewFreeList()}
	}
}

// take returns a signal with one reference. If the pool is empty and s is not nil, finished markers give theirs back first.
func (m *signalManager) take(kind *SignalKind, s *Stream) (*signal, error) {
	return claimSignal(m.takeIdle(kind, s))
}

// claimSignal gives an idle signal its first reference.
func claimSignal(sig *signal, err error) (*signal, error) {
	if err != nil {
		return nil, err
	}
	sig.Value.timed = false
	sig.Value.refs.Store(1)
	return sig, nil
}

func (m *signalManager) takeIdle(kind *SignalKind, s *Stream) (*signal, error) {
	sig, err := m.reuse(kind)
	if sig == nil && err == nil && s != nil {
		sig, err = m.scavenge(kind, s)
	}
	if sig != nil || err != nil {
		return sig, err
	}
	m.creating.Inc()
	defer m.creating.Dec()
	batch := kind.Batch
	if batch > 1 { // a pool that keeps growing sweeps the streams ever less often
		batch = max(batch, min(int(m.live.Load()/8), largestBatch))
	}
	for range batch - 1 {
		spare, err := m.create(kind)
		if err != nil {
			return nil, err
		}
		kind.pool.ready.Put(spare)
	}
	return m.create(kind)
}

func (m *signalManager) reuse(kind *SignalKind) (*signal, error) {
	if !kind.SlowReset {
		if sig := kind.pool.used.Get(); sig != nil {
			return m.reset(sig)
		}
		return kind.pool.ready.Get(), nil
	}
	if sig := kind.pool.ready.Get(); sig != nil {
		return sig, nil
	}
	if kind.pool.used.Len() >= slowResetReserve {
		if sig := kind.pool.used.Get(); sig != nil {
			return m.reset(sig)
		}
	}
	return nil, nil
}

func (m *signalManager) reset(sig *signal) (*signal, error) {
	if err := sig.Value.native.Reset(); err != nil {
		return nil, m.device.driverError(errors.Join(err, m.destroy(sig)))
	}
	return sig, nil
}

func (m *signalManager) create(kind *SignalKind) (*signal, error) {
	sig := m.slab.Get()
	if sig == nil {
		return nil, fmt.Errorf("%w: %d signals in use", ErrExhausted, ring.MaxIndex)
	}
	native, err := kind.New()
	if err != nil {
		m.slab.Put(sig)
		return nil, m.device.driverError(err)
	}
	sig.Value.native, sig.Value.kind = native, kind
	m.live.Inc()
	m.created.Inc()
	return sig, nil
}

// destroy frees a signal that is in no list and has no reference.
func (m *signalManager) destroy(sig *signal) error {
	err := sig.Value.native.Destroy(false)
	sig.Value.native, sig.Value.kind = nil, nil
	m.live.Dec()
	m.slab.Put(sig)
	return err
}

// retain returns the signal at index with one more reference, or nil if it has none.
func (m *signalManager) retain(index ring.Index) *signal {
	sig := m.slab.At(index)
	for sig != nil {
		refs := sig.Value.refs.Load()
		if refs == 0 {
			break
		}
		if sig.Value.refs.CompareAndSwap(refs, refs+1) {
			return sig
		}
	}
	return nil
}

func (m *signalManager) release(sig *signal) {
	if sig == nil || sig.Value.refs.Dec() > 0 {
		return
	}
	sig.Value.kind.pool.used.Put(sig)
	m.device.keeper.kick()
}

// close destroys every native signal, whoever holds it. All guards are shut.
func (m *signalManager) close(lost bool) error {
	var first error
	for sig := range m.slab.All() {
		if native := sig.Value.native; native != nil {
			if err := native.Destroy(lost && sig.Value.refs.Load() > 0); first == nil {
				first = err
			}
			m.live.Dec()
		}
	}
	return first
}
