// Package adapter connects package driver to tidemark from outside its module.
// docs/adapters.md walks through it.
package adapter

import (
	"time"

	"example.com/adapter/driver"

	"github.com/tidemark/tidemark/pool"
)

const name = "lanes:0"

// Open returns a new device.
func Open(config pool.Config) (*pool.Device, error) {
	fences := &pool.SignalKind{New: func() (pool.NativeSignal, error) { return signal{driver.NewFence()}, nil }}
	return pool.NewDevice(device{fences}, config)
}

// One kind of signal serves markers, timed markers and gates alike.
type device struct{ fences *pool.SignalKind }

func (d device) Traits() pool.DeviceTraits {
	return pool.DeviceTraits{
		Info:    pool.Info{Name: name, Vendor: "lanes", Model: "an example", Variants: []string{"default"}},
		Variant: "default",
		Kinds:   []*pool.SignalKind{d.fences},
		Gate:    d.fences,
	}
}

func (d device) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	if config.Borrowed {
		return nil, pool.Unsupported("BorrowStream", name)
	}
	return queue{driver.NewLane(), d.fences}, nil
}

func (device) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	return end.(signal).fence.Stamp().Sub(start.(signal).fence.Stamp()), nil
}

func (device) Times(s pool.NativeSignal) (start, end time.Time, err error) {
	stamp := s.(signal).fence.Stamp()
	return stamp, stamp, nil
}

// This driver has no faults, and nothing of its own to free.
func (device) Check() error     { return nil }
func (device) Close(bool) error { return nil }

type queue struct {
	lane   *driver.Lane
	fences *pool.SignalKind
}

// With no traits and no counter, every marker has a signal, and package pool makes calls of markers and gates.
func (queue) Traits() pool.QueueTraits   { return pool.QueueTraits{} }
func (q queue) Plan(pool.Need) pool.Plan { return pool.Plan{Signal: q.fences} }
func (queue) Passed() uint64             { return 0 }

func (q queue) Submit(op pool.Op) error {
	for _, wait := range op.Waits {
		q.lane.AppendWait(wait.Signal.(signal).fence)
	}
	if op.Signal != nil {
		q.lane.AppendSignal(op.Signal.(signal).fence)
	}
	return nil
}

func (q queue) Close(bool) error {
	q.lane.Close()
	return nil
}

// A signal is a [pool.GateSignal].
type signal struct{ fence *driver.Fence }

func (signal) Handle() uintptr       { return 0 } // a fence has no name outside Go
func (s signal) Done() (bool, error) { return !s.fence.Stamp().IsZero(), nil }
func (signal) Destroy(bool) error    { return nil }

func (s signal) Reset() error {
	s.fence.Reset()
	return nil
}

func (s signal) Open() error {
	s.fence.Signal()
	return nil
}
