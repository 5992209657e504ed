package queue

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
)

// An l0Adapter is one Level Zero device within one context.
//
// It has no Sleeper. Intel's driver spins in a host wait, and most of its
// devices refuse the events that would interrupt instead.
type l0Adapter struct {
	l0Device
	others      []l0.Device // the other root devices, whose lists it must not borrow
	context     l0.Context
	ownsContext bool
	group       uint32
	variant     string
	clock       l0Clock
	writer      l0.WordWriter // of the word variant

	ordinary, counters l0Kinds // counters is zero if the variant has none
	words              *pool.SignalKind
	timed              []*l0Blocks
	traits             pool.DeviceTraits

	// objects counts the lists, blocks and words that exist in the context.
	objects atomic.Int64
}

func openL0(index int, config Config) (pool.Adapter, error) {
	devices, device, err := findL0Device(index)
	if err != nil {
		return nil, err
	}
	a := &l0Adapter{l0Device: device, context: l0.Context(config.Context), variant: config.Variant}
	for _, other := range devices {
		if other.handle != a.handle {
			a.others = append(a.others, other.handle)
		}
	}
	if a.variant == "default" {
		a.variant = a.variants[0]
	}
	a.clock.init(a.properties)
	if a.group, err = a.handle.ComputeGroup(); err != nil {
		return nil, err
	}
	if err := a.makeKinds(); err != nil {
		return nil, err
	}
	if a.ownsContext = a.context == 0; a.ownsContext {
		if a.context, err = a.driver.NewContext(); err != nil {
			return nil, err
		}
	}
	a.traits.Info, a.traits.Variant, a.traits.Context = a.info(index), config.Variant, uintptr(a.context)
	return a, nil
}

func (a *l0Adapter) Traits() pool.DeviceTraits { return a.traits }

// Check asks twice, because Intel's driver reports a hung engine for the device only.
func (a *l0Adapter) Check() error {
	if now := a.clock.now(); a.clock.sweepIsDue(now) {
		for _, blocks := range a.timed {
			blocks.sweep(now)
		}
	}
	if err := a.handle.Status(); err != nil {
		return l0Error(err)
	}
	return l0Error(a.context.Status())
}

func (a *l0Adapter) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	return a.clock.between(start.(*l0Signal).reading(), end.(*l0Signal).reading()), nil
}

func (a *l0Adapter) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	before := a.clock.now()
	ticks, err := a.handle.Clock()
	if err != nil {
		return start, end, l0Error(err)
	}
	now := l0Reading{ticks, (before + a.clock.now()) / 2}
	at := a.clock.epoch.Add(now.near + a.clock.between(now, signal.(*l0Signal).reading()))
	return at, at, nil
}

// BorrowSignal takes a host-visible event of the adapter's context.
func (a *l0Adapter) BorrowSignal(handle uintptr) (pool.NativeSignal, *pool.SignalKind, error) {
	if handle == 0 {
		return nil, nil, fmt.Errorf("tidemark: borrow an event on %s: the handle is zero", a.traits.Info.Name)
	}
	return &l0Signal{event: l0.Event(handle)}, a.ordinary.plain, nil
}

// Close keeps a context that still holds what could not be freed.
func (a *l0Adapter) Close(bool) error {
	if !a.ownsContext || a.objects.Load() > 0 {
		return nil
	}
	return l0Error(a.context.Destroy())
}

// l0Error adds ErrDeviceLost to the results that mean it.
func l0Error(err error) error {
	if err != nil && (errors.Is(err, l0.DeviceLost) || errors.Is(err, l0.DeviceRequiresReset)) {
		return fmt.Errorf("%w: %w", pool.ErrDeviceLost, err)
	}
	return err
}

// destroyed takes the result of destroying one of the context's objects.
func (a *l0Adapter) destroyed(err error) error {
	if err == nil {
		a.objects.Dec()
	}
	return l0Error(err)
}
