package queue

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

type cudaByScope [pool.ScopeSystem + 1]cuda.EventFlags

// A cudaProfile is how the adapter suits itself to a driver.
type cudaProfile struct {
	untimed, timed cudaByScope
	best           cudaVariant     // what the default variant does
	alarm          cuda.EventFlags // of an event that a thread sleeps on; zero if there is none
	perThread      bool            // the per-thread default stream works
	tellsIdle      bool            // a stream's query is cheap, and releases to the system
}

// CUDA's events always release to the system.
var nvidiaProfile = cudaProfile{
	untimed:   cudaByScope{cuda.EventDisableTiming, cuda.EventDisableTiming, cuda.EventDisableTiming},
	best:      cudaAdaptive,
	alarm:     cuda.EventBlockingSync | cuda.EventDisableTiming,
	perThread: true,
	tellsIdle: true,
}

// cudaAdapter drives one context of CUDA's driver, or one GPU of HIP's runtime.
type cudaAdapter struct {
	*cuda.Context
	traits  pool.DeviceTraits
	profile cudaProfile
	variant cudaVariant

	untimed, timed [pool.ScopeSystem + 1]*pool.SignalKind // events, by scope
	counters       *pool.SignalKind

	words  *cudaWords
	alarms cudaAlarms
	clock  cudaClock
	probe  cuda.Event // never recorded, so that a query tells only of faults

	abandoned atomic.Bool // work was left running when the device was given up
}

func cudaOpen(driver *cuda.Driver, index int, config Config) (pool.Adapter, error) {
	info, err := cudaInfo(driver, index)
	if err != nil {
		return nil, err
	}
	context, err := cudaContext(driver, index, cuda.ContextHandle(config.Context))
	if err != nil {
		return nil, err
	}
	a := &cudaAdapter{Context: context, variant: cudaVariant(slices.Index(cudaVariants, config.Variant))}
	a.traits = pool.DeviceTraits{Info: info, Variant: config.Variant, Context: uintptr(context.Handle)}
	if err := a.prepare(); err != nil {
		return nil, errors.Join(err, a.Close(false))
	}
	return a, nil
}

// cudaContext returns the caller's context or, if there is none, the primary one.
func cudaContext(driver *cuda.Driver, index int, handle cuda.ContextHandle) (*cuda.Context, error) {
	if handle == 0 || driver.API() == cuda.HIP {
		context, err := driver.PrimaryContext(index)
		if err == nil && handle != 0 && handle != context.Handle {
			return nil, errors.Join(fmt.Errorf("context %#x: %w", handle, pool.ErrWrongDevice), context.Close())
		}
		return context, err
	}
	gpu, err := driver.Device(index)
	if err != nil {
		return nil, err
	}
	context, err := driver.BorrowContext(handle)
	if err == nil && context.GPU != gpu {
		return nil, fmt.Errorf("context %#x is on GPU %d: %w", handle, context.GPU, pool.ErrWrongDevice)
	}
	return context, err
}

// prepare makes all that waits and queries will need. Later, a shut gate could
// make the driver block while it creates a stream or maps memory.
func (a *cudaAdapter) prepare() (err error) {
	canCount := slices.Contains(a.traits.Info.Variants, cudaVariants[cudaCounter])
	if err := a.suitDriver(canCount); err != nil {
		return err
	}
	a.makeKinds(canCount)
	if a.words, err = shareCUDAWords(a.Context); err != nil {
		return err
	}
	if a.probe, err = a.NewEvent(cuda.EventDisableTiming); err != nil {
		return err
	}
	if err := a.clock.prepare(a); err != nil {
		return err
	}
	return a.alarms.prepare(a)
}

func (a *cudaAdapter) suitDriver(canCount bool) error {
	if a.profile = nvidiaProfile; a.API() == cuda.HIP {
		version, err := a.Version()
		if err != nil {
			return err
		}
		a.profile = hipProfile(version)
	}
	switch {
	case !canCount:
		a.variant = cudaNative
	case a.variant == cudaAdaptive:
		a.variant = a.profile.best
	}
	return nil
}

// newSideStream makes a stream for the adapter's own use. It has the least
// priority, so that HIP gives it a hardware queue apart from ordinary streams.
func (a *cudaAdapter) newSideStream() (cuda.Stream, error) {
	const beyondLeast = 1 << 10
	return a.NewStream(cuda.StreamNonBlocking, beyondLeast)
}

// destroy frees those of its arguments that were made.
func (a *cudaAdapter) destroy(stream cuda.Stream, events ...cuda.Event) (err error) {
	for _, event := range events {
		if event != 0 {
			err = errors.Join(err, a.DestroyEvent(event))
		}
	}
	if stream != 0 {
		err = errors.Join(err, a.DestroyStream(stream))
	}
	return err
}

func (a *cudaAdapter) Traits() pool.DeviceTraits { return a.traits }

func (a *cudaAdapter) Check() error {
	_, err := a.QueryEventRelaxed(a.probe)
	return cudaError(err)
}

func (a *cudaAdapter) Close(lost bool) (err error) {
	// After a true fault nothing runs and no call blocks. But a device that was
	// merely given up may still be working, and then must not be waited for.
	working := lost && (a.abandoned.Load() || !a.alarms.ringSoon()) && !cuda.CodeOf(a.Check()).Fatal()
	if !working {
		a.alarms.listeners.Wait()
	} else if a.clock.pending() {
		a.clock.stream = 0 // HIP's destroy would wait
	}
	err = errors.Join(
		a.alarms.destroyFree(a, working),
		a.destroy(a.clock.stream, a.clock.anchor, a.clock.spare, a.probe),
		a.words.release(working),
	)
	if !working { // the last release of a context waits for its work
		err = errors.Join(err, a.Context.Close())
	}
	return cudaUnlessFatal(err)
}

// cudaError makes a driver's error match the one of package pool that fits.
func cudaError(err error) error {
	if err == nil {
		return nil
	}
	return cudaFailure(err)
}

func cudaFailure(err error) error {
	switch code := cuda.CodeOf(err); {
	case code.Fatal():
		return fmt.Errorf("%w: %w", pool.ErrDeviceLost, err)
	case code.OfCapture():
		return fmt.Errorf("%w: %w", pool.ErrCaptured, err)
	}
	return err
}

// cudaUnlessFatal is for freeing: a dead context refuses, and has nothing left to free.
func cudaUnlessFatal(err error) error {
	if cuda.CodeOf(err).Fatal() {
		return nil
	}
	return err
}
