package pool

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/tidemark/tidemark/ring"
)

// Info describes a device.
type Info struct {
	Name     string   // what Open takes, such as "cuda:0"
	Vendor   string   // the name without its number
	Model    string   // the driver's description
	Variants []string // the ways of marking that it offers, the default first
}

// Config holds the settings of a device. The zero Config is the default.
type Config struct {
	Limits Limits
	Hooks  Hooks
	// TimeAll gives every exact mark and record a stamp, for Hooks.Timed.
	TimeAll bool
}

// Limits bound what a device holds. A zero field has its default.
type Limits struct {
	Events       int // live events; default 1,048,576
	PendingMarks int // unfinished markers on one stream; default 1,048,576
	IdleSignals  int // idle native signals of each kind that survive trimming; default 256
}

// MaxLimit is the highest value of any limit.
const MaxLimit = ring.MaxIndex / 2

func (l Limits) withDefaults() (Limits, error) {
	if min(l.Events, l.PendingMarks, l.IdleSignals) < 0 || max(l.Events, l.PendingMarks, l.IdleSignals) > MaxLimit {
		return l, fmt.Errorf("tidemark: limits %+v must lie between 0 and %d", l, MaxLimit)
	}
	return Limits{cmp.Or(l.Events, 1<<20), cmp.Or(l.PendingMarks, 1<<20), cmp.Or(l.IdleSignals, 256)}, nil
}

// Hooks trace a device. Any of them may be nil. They run on the goroutine of
// the call that they report, several at once, and should be quick.
type Hooks struct {
	Create  func(Event)
	Release func(Event)
	// Record reports an exact mark. The event is zero for [Stream.Mark].
	Record func(Event, Mark)
	// Await reports each mark that a stream was told to wait for.
	Await func(*Stream, Mark)
	// Wait reports, as it returns, a host wait for any mark but the zero one.
	Wait func(mark Mark, began time.Time, err error)
	// Timed reports a finished timed marker on the host's clock, at the latest
	// when its stream closes. It runs on any goroutine, at times inside a submission,
	// so it must not submit, close, or take the lock of [WithLock].
	Timed func(mark Mark, start, end time.Time)
}

// A StreamOption configures a stream.
type StreamOption func(*streamConfig)

type streamConfig struct {
	QueueConfig
	name string
	lock Locker
}

// A Locker is a lock that a query can try without waiting, such as a *sync.Mutex.
type Locker interface {
	sync.Locker
	TryLock() bool
}

// WithName names the stream in errors and traces.
func WithName(name string) StreamOption { return func(c *streamConfig) { c.name = name } }

// WithPriority sets an own stream's priority. Zero is the default, and higher
// runs sooner. It is a hint, clamped to what the device offers.
func WithPriority(priority int) StreamOption {
	return func(c *streamConfig) { c.Priority = priority }
}

// WithDepth sets how many packets an own AQL ring holds, rounded up to a power of two.
func WithDepth(packets int) StreamOption { return func(c *streamConfig) { c.Depth = packets } }

// OutOfOrder says that work on a borrowed queue may overlap or overtake earlier work.
func OutOfOrder() StreamOption { return func(c *streamConfig) { c.OutOfOrder = true } }

// WithLock gives the lock that the caller holds around its own submissions to
// the native queue. The stream takes it around each of its own, so do not hold
// it while you submit through any Stream of that queue, or wait for one of its lazy marks.
func WithLock(lock Locker) StreamOption {
	return func(c *streamConfig) { c.lock, c.Locked = lock, lock != nil }
}
