package pool

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// A Device owns streams, events and the native signals behind them.
type Device struct {
	// Set by NewDevice, or written rarely: every fast path reads these.
	events     *ring.Slab[eventState]
	recordings *ring.Slab[recordingState]
	fault      atomic.Pointer[error]
	aborted    atomic.Pointer[error]
	allSealed  atomic.Bool
	closed     atomic.Bool
	forced     Flags // added to every record
	hooks      Hooks
	limits     Limits
	adapter    Adapter
	traits     DeviceTraits
	streams    atomic.Pointer[[]*Stream] // replaced, under mu
	shared     ring.Counter
	keeper     keeper
	sleepers   sync.Pool
	freed      chan struct{}
	signals    signalManager
	_          [64]byte

	// guard covers native calls that belong to no stream.
	guard guard

	idleEvents, idleRecordings slabSurplus // the keeper's

	mu                             sync.Mutex
	streamsMade                    int
	closedMarkers, closedInherited int64 // the counts of closed streams
	outsiders                      map[outsider]struct{}

	attachMu sync.Mutex // held to give an event an attachment

	closeOnce sync.Once
	stuck     atomic.Bool               // a call never returned from the lost driver
	stranded  atomic.Bool               // a closed stream has left work in its queue, or signals that it may still name
	trimming  atomic.Bool               // a goroutine trims the slabs, and has their surpluses
	frozen    map[*signal]time.Duration // written before freed is closed
}

// NewDevice makes a device of an adapter, which it owns from then on, also after an error.
func NewDevice(adapter Adapter, config Config) (*Device, error) {
	limits, err := config.Limits.withDefaults()
	if err != nil {
		return nil, errors.Join(err, adapter.Close(false))
	}
	d := &Device{
		adapter: adapter, traits: adapter.Traits(), limits: limits, hooks: config.Hooks,
		recordings: ring.NewSlab[recordingState](ring.MaxIndex, nil),
		shared:     ring.NewCounter(),
		freed:      make(chan struct{}),
	}
	if config.TimeAll {
		d.forced = Timing
	}
	d.events = ring.NewSlab(limits.Events, func(event *eventState) { event.device = d })
	d.events.Put(d.events.Get()) // so that the first event does not pay for the first chunks
	d.recordings.Put(d.recordings.Get())
	d.streams.Store(new([]*Stream))
	d.sleepers.New = func() any { return newSleeper() }
	d.signals.init(d, d.traits.Kinds)
	d.keeper.init(d.keep)
	return d, nil
}

// missing reports whether d is nil or the zero Device.
func (d *Device) missing() bool { return d == nil || d.adapter == nil }

func (d *Device) described() DeviceTraits {
	if d.missing() {
		return DeviceTraits{}
	}
	return d.traits
}

// Info describes the device.
func (d *Device) Info() Info { return d.described().Info }

// Variant returns which of Info().Variants is in use.
func (d *Device) Variant() string { return d.described().Variant }

// Native returns the vendor's context, or zero if it has none. It is valid until Close.
func (d *Device) Native() uintptr { return d.described().Context }

// NewStream makes a stream with a native queue of its own.
func (d *Device) NewStream(opts ...StreamOption) (*Stream, error) {
	return d.addStream(QueueConfig{}, opts)
}

// BorrowStream makes a stream of the caller's CUstream, hipStream_t,
// hsa_queue_t* or immediate command list, which must outlive it.
//
// Several streams may share a queue. Give them the same [WithLock] if their calls
// must not overlap. A close waits for the queue, so also for another Device's gate in it.
// A mark does not tell that a Call or Await of another of those streams has failed.
func (d *Device) BorrowStream(native uintptr, opts ...StreamOption) (*Stream, error) {
	return d.addStream(QueueConfig{Borrowed: true, Native: native}, opts)
}

func (d *Device) addStream(queue QueueConfig, opts []StreamOption) (*Stream, error) {
	config := streamConfig{QueueConfig: queue}
	for _, opt := range opts {
		if opt != nil {
			opt(&config)
		}
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.guard.leave()
	s, err := newStream(d, config)
	if err != nil {
		return nil, err
	}
	s.listNative(true)
	d.mu.Lock()
	if d.streamsMade++; s.name == "" {
		s.name = strconv.Itoa(d.streamsMade)
	}
	streams := append(slices.Clone(d.openStreams()), s)
	d.streams.Store(&streams)
	d.mu.Unlock()
	// A fault or a close either saw the stream, or shows here.
	s.inheritFault()
	if err := d.refusal(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (d *Device) removeStream(s *Stream) {
	s.listNative(false)
	d.mu.Lock()
	defer d.mu.Unlock()
	streams := slices.DeleteFunc(slices.Clone(d.openStreams()), func(open *Stream) bool { return open == s })
	d.streams.Store(&streams)
	_, issued := s.head()
	d.closedMarkers += int64(issued)
	d.closedInherited += s.inherited.Load()
}

func (d *Device) openStreams() []*Stream { return *d.streams.Load() }

// refusal is why the device takes no more work, if it does not.
func (d *Device) refusal() error {
	if d.missing() {
		return errNilDevice
	}
	switch fault := d.Err(); {
	case !d.closed.Load():
		return fault
	case fault != nil:
		return fmt.Errorf("%w: %s, after: %w", ErrClosed, d.Info().Name, fault)
	}
	return fmt.Errorf("%w: %s", ErrClosed, d.Info().Name)
}

// enter enters the guard of a device that is open and well.
func (d *Device) enter() error {
	if err := d.refusal(); err != nil {
		return err
	}
	if !d.guard.enter() {
		return d.refusal()
	}
	return nil
}

func (d *Device) unsupported(feature string) error { return Unsupported(feature, d.Info().Name) }
