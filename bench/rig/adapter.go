package rig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// Name is the name of a rig's devices.
const Name = "rig"

// Info describes the rig's devices. The default variant counts a whole queue on one
// signal and waits by barrier-value. "signal" gives each marker its own and waits by barrier-AND.
func (r *Rig) Info() pool.Info {
	return pool.Info{Name: Name, Vendor: Name, Model: r.model, Variants: []string{"default", "signal"}}
}

type adapter struct {
	rig    *Rig
	kinds  queue.AQLKinds
	traits pool.DeviceTraits
	queues sync.Map // of *Queue, the open ones
}

// Adapter returns a new device's adapter, in one of the variants of [Rig.Info].
func (r *Rig) Adapter(variant string) (pool.Adapter, error) {
	if !slices.Contains(r.Info().Variants, variant) {
		return nil, pool.Unsupported(fmt.Sprintf("variant %q", variant), Name)
	}
	a := &adapter{rig: r, traits: pool.DeviceTraits{Info: r.Info(), Variant: variant}}
	a.kinds.Signal = a.addKind(1, 16)
	a.kinds.Timed, a.traits.Gate = a.kinds.Signal, a.kinds.Signal
	if variant == "default" {
		a.kinds.Counter = a.addKind(queue.AQLCounterStart, 1)
	}
	return a, nil
}

func (a *adapter) addKind(armed int64, batch int) *pool.SignalKind {
	kind := &pool.SignalKind{Batch: batch, New: func() (pool.NativeSignal, error) {
		signal, err := a.rig.NewSignal()
		if err != nil {
			return nil, err
		}
		if armed == queue.AQLCounterStart {
			signal.handle |= counterBit
		}
		signal.Store(armed)
		return &pooledSignal{Signal: signal, armed: armed}, nil
	}}
	a.traits.Kinds = append(a.traits.Kinds, kind)
	return kind
}

func (a *adapter) Traits() pool.DeviceTraits { return a.traits }
func (a *adapter) Close(bool) error          { return nil }

func (a *adapter) Check() error {
	for q := range a.queues.Range {
		if err := q.(*Queue).check(); err != nil {
			return err
		}
	}
	return nil
}

func (a *adapter) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	from, fromErr := start.(*pooledSignal).stamp()
	to, toErr := end.(*pooledSignal).stamp()
	return to - from, cmp.Or(fromErr, toErr)
}

func (a *adapter) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	stamp, err := signal.(*pooledSignal).stamp()
	at := a.rig.epoch.Add(stamp - a.rig.skew)
	return at, at, err
}

func (a *adapter) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	if config.Borrowed {
		return nil, pool.Unsupported("BorrowStream", Name)
	}
	depth, err := queue.AQLDepth(config)
	if err != nil {
		return nil, err
	}
	ring, err := a.rig.NewQueue(depth)
	if err != nil {
		return nil, err
	}
	writer, err := queue.NewAQLWriter(ring, a.kinds, config.Host)
	if err != nil {
		return nil, errors.Join(err, ring.Close())
	}
	a.queues.Store(ring, nil)
	return &writtenQueue{writer, ring, a}, nil
}

// A writtenQueue is the AQL writer on one of the rig's rings.
type writtenQueue struct {
	*queue.AQLWriter
	ring    *Queue
	adapter *adapter
}

func (q *writtenQueue) Traits() pool.QueueTraits {
	return pool.QueueTraits{Native: uintptr(q.ring.number + 1), GoMemory: true, AwaitsCounters: true, Carries: true}
}

func (q *writtenQueue) Submit(op pool.Op) error {
	q.place(op.Signal, q.BodyEnd(&op))
	return q.AQLWriter.Submit(op)
}

func (q *writtenQueue) SubmitOne(place uint64, call func(), signal pool.NativeSignal, scope pool.Scope) {
	q.place(signal, place+1)
	q.AQLWriter.SubmitOne(place, call, signal, scope)
}

func (q *writtenQueue) place(native pool.NativeSignal, end uint64) {
	if signal, ok := native.(*pooledSignal); ok {
		signal.queue, signal.end = q.ring, end
	}
}

func (q *writtenQueue) Close(bool) error {
	q.adapter.queues.Delete(q.ring)
	return q.ring.Close()
}
