package pool

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// A Stream is an in-order queue of work.
type Stream struct {
	timeline

	// Set by newStream.
	name                 string
	queue                Queue
	reserver             Reserver
	sleeper              Sleeper
	idler                Idler
	capturer             Capturer
	sensor               CaptureSensor // set with capturer
	traits               QueueTraits
	config               streamConfig
	counter              *signal
	freeCounter          bool // it can be read without the guard
	untraced             bool // its waits are not the user's
	onePacket            bool // submitOne may be used, with these kinds
	plainKind, timedKind *SignalKind
	window               *ring.Window  // the signals of markers in flight
	room                 chan struct{} // an interrupt's word to the submitter that sleeps at a full ring
	freed                chan struct{}
	// beyond is how far the queue has really come once the watermark is sealed.
	beyond      atomic.Uint64
	roomWanted  atomic.Bool
	exactOnly   atomic.Bool               // no marker may be sent behind the user's back, so lazy marks are exact
	mustHandOut atomic.Bool               // a lazy marker may overlap an append of the user's
	mute        atomic.Bool               // its close has sent the last marker, or failed to
	twins       atomic.Pointer[[]*Stream] // nil if it has none
	relays      atomic.Int64              // waits for marks that can fail while this device is well
	_           [64]byte

	// Written by submitters.
	order atomic.Uint64
	// sent is the last number that reached the queue. A Reserver's numbers all
	// have their place when they are issued, so there it is the greatest number.
	sent atomic.Uint64
	// lastOwed is the last number that lazy marks held. It is stored before the order stops saying so.
	lastOwed atomic.Uint64
	guard    guard
	// inherited counts the signals that went from one marker to another, past their pool.
	inherited atomic.Int64
	_         [64]byte

	// Written by observers.
	usage    atomic.Uint32
	deferred atomic.Uint32 // queries of lazy marks that did not send the marker
	asking   sharedAsk
	_        [64]byte

	submitMu     sync.Mutex // held around a driver's call; on a Reserver, by the one who sleeps for room
	lastCounted  uint64     // under submitMu
	bequeathed   uint64     // under submitMu: the last marker that inherit has been to
	sparseRounds int        // under submitMu: the keeper's, since a marker last crowded the window

	courier courier

	callMu sync.Mutex // on a synchronous queue, held while a call runs

	holdsMu   sync.Mutex
	gates     []*gate // those still shut, in no order
	held      heldSignals
	awaits    []awaited
	forgotten uint64 // the first marker after every wait that awaits had no room for
	captures  []*capturePoint
	deserters []*Stream // borrowers that closed on a lost device

	closeOnce sync.Once
}

const smallWindow = 256

func newStream(d *Device, config streamConfig) (*Stream, error) {
	s := &Stream{name: config.name, room: make(chan struct{}, 1), freed: make(chan struct{})}
	s.source, s.stream, s.device = s, s, d
	config.Host = Host{s}
	queue, err := d.adapter.NewQueue(config.QueueConfig)
	if err != nil {
		d.signals.release(s.counter)
		return nil, d.driverError(err)
	}
	s.queue, s.traits, s.config = queue, queue.Traits(), config
	s.exactOnly.Store(s.traits.CallerOnly)
	s.mustHandOut.Store(s.traits.ExclusiveAppends && !s.traits.CallerOnly && !config.Locked)
	s.freeCounter = s.counter != nil && s.traits.GoMemory
	s.reserver, _ = queue.(Reserver)
	s.sleeper, _ = queue.(Sleeper)
	s.idler, _ = queue.(Idler)
	s.capturer, s.sensor = captureSides(queue)
	if s.spinner.served = s.traits.Interrupts; !s.traits.Interrupts {
		s.watcher = s.watch
	}
	if s.reserver == nil {
		s.window = ring.NewWindow(smallWindow)
		return s, nil
	}
	// Twice the ring: a producer that stalls before it fills its slot stops the
	// processor, so no later number can come round to that slot.
	s.window = ring.NewWindow(2 * s.reserver.Capacity())
	s.order.Store(uint64(newOrder(0, s.reserver.Position(), ScopeNone)))
	s.sent.Store(math.MaxUint64)
	s.onePacket = config.lock == nil
	s.plainKind, s.timedKind = queue.Plan(Need{}).Signal, queue.Plan(Need{Timed: true}).Signal
	return s, nil
}

// missing reports whether s is nil or the zero Stream.
func (s *Stream) missing() bool { return s == nil || s.device == nil }

// Device returns the stream's device.
func (s *Stream) Device() *Device {
	if s.missing() {
		return nil
	}
	return s.device
}

// Native returns the vendor's handle of the queue, or zero if it has none.
func (s *Stream) Native() uintptr {
	if s.missing() {
		return 0
	}
	s.handOut()
	return s.traits.Native
}

// Name returns the name given by [WithName], or else the stream's number on its device.
func (s *Stream) Name() string {
	if s.missing() {
		return ""
	}
	return s.name
}

// String names the stream and its device.
func (s *Stream) String() string {
	return fmt.Sprintf("stream %q on %s", s.Name(), s.Device().Info().Name)
}

func (s *Stream) failed() bool { return s.sealed() || s.device.fault.Load() != nil }

// failure is the error that the stream's pending marks have, or are about to get.
func (s *Stream) failure() error {
	if s.sealed() {
		return *s.cause.Load()
	}
	return s.device.Err()
}

// refusal is why the stream takes no more submissions, if it does not.
func (s *Stream) refusal() error {
	if s.missing() {
		return errNilStream
	}
	if order(s.order.Load())&orderClosed == 0 && !s.failed() {
		return nil
	}
	return s.whyRefused()
}

func (s *Stream) whyRefused() error {
	failure := s.failure()
	if lost := s.device.Err(); lost != nil && !errors.Is(failure, lost) && failure != ErrClosed { //nolint:errorlint // as below
		failure = errors.Join(failure, lost)
	}
	switch {
	case order(s.order.Load())&orderClosed == 0:
		return failure
	case failure == nil || failure == ErrClosed: //nolint:errorlint // a cause that only wraps it says more
		return fmt.Errorf("%w: %v", ErrClosed, s)
	}
	return fmt.Errorf("%w: %v, after: %w", ErrClosed, s, failure)
}
