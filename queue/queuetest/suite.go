// Package queuetest checks that an adapter keeps tidemark's contract.
//
// [Run] runs the cases as subtests, and [Check] runs them from any program.
// Each case opens its own device, has a deadline, and closes what it opened.
// Some count the goroutines, threads, CPU time and allocations of the whole
// process, so nothing else should run beside the suite.
//
// A case is named "group/rule". Those that fail a device are in the group
// "fault", and most that measure the process are in "cost".
package queuetest

import (
	"context"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/pool"
)

// A Target is a device to check. Only Open is required; a case that needs
// something else that is missing is reported as skipped.
type Target struct {
	// Open returns a new device each time. Several are open at once.
	Open func(pool.Config) (*pool.Device, error)
	// OpenPeer opens the other side of waits across devices. The default is Open.
	OpenPeer func(pool.Config) (*pool.Device, error)
	// NewQueue makes a native queue that the device can borrow.
	NewQueue func(*pool.Device) (Queue, error)
	// NewWork makes native work. Without it, host calls take its place.
	NewWork func(*pool.Device) (Work, error)
	// Synchronize waits for the stream's native queue by the vendor's own call.
	Synchronize func(*pool.Stream) error
	// ThreadContext returns the calling OS thread's current native context.
	ThreadContext func() (uintptr, error)
	// Waive maps a prefix of case names to the reason for skipping them.
	Waive map[string]string
}

// A Queue is a native queue to borrow. Close is called after its stream's, and before the device's.
type Queue struct {
	Native  uintptr
	Options []pool.StreamOption
	Close   func() error
}

// WorkWords is how many words a [Work] has.
const WorkWords = 16

// Work is memory that the device writes and the host reads. It is zero at first.
type Work interface {
	// Store submits work that writes a word, as the stream's user would, and does not wait.
	Store(s *pool.Stream, word int, value uint64) error
	// Load reads a word, without synchronizing with the device.
	Load(word int) uint64
	// Close is called after every stream's, and before the device's.
	Close() error
}

// Options choose the cases and their size.
type Options struct {
	Run      *regexp.Regexp // only cases whose names match
	Serial   bool           // only cases that make all of their calls from one goroutine
	Borrowed bool           // every stream is borrowed from Target.NewQueue
	Long     bool           // full sizes, such as a million rounds in place of a thousand
}

// An Outcome is how a case ended.
type Outcome int

// The outcomes.
const (
	Passed Outcome = iota
	Failed
	Skipped
)

func (o Outcome) String() string { return [...]string{"passed", "failed", "skipped"}[o] }

// A Result reports one case.
type Result struct {
	Name    string
	Outcome Outcome
	Detail  string // why it failed or was skipped
	Took    time.Duration
}

// Run runs each case as a subtest.
func Run(t *testing.T, target Target, options Options) {
	t.Helper()
	for prefix := range target.Waive {
		if !slices.ContainsFunc(Names(Options{}), func(name string) bool { return strings.HasPrefix(name, prefix) }) {
			t.Errorf("the waiver %q matches no case", prefix)
		}
	}
	release, err := target.keepOpen()
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	for _, c := range options.cases() {
		t.Run(c.name, func(t *testing.T) {
			switch result := c.check(t.Context(), target, options); result.Outcome {
			case Failed:
				t.Error(result.Detail)
			case Skipped:
				t.Skip(result.Detail)
			}
		})
	}
}

// Check runs the cases in turn and yields their results, until ctx ends.
// If the device cannot be opened, the only result is a failure named "open".
func Check(ctx context.Context, target Target, options Options) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		release, err := target.keepOpen()
		if err != nil {
			yield(Result{Name: "open", Outcome: Failed, Detail: err.Error()})
			return
		}
		defer release()
		for _, c := range options.cases() {
			if result := c.check(ctx, target, options); ctx.Err() != nil || !yield(result) {
				return
			}
		}
	}
}

// Names returns the names of the cases that the options choose, in the order in which they run.
func Names(options Options) []string {
	var names []string
	for _, c := range options.cases() {
		names = append(names, c.name)
	}
	return names
}

// keepOpen holds one idle device, so that a driver's context is not rebuilt for each case.
func (t Target) keepOpen() (release func(), err error) {
	if t.Open == nil {
		return nil, errors.New("queuetest: Target.Open is nil")
	}
	device, err := t.Open(pool.Config{})
	if err != nil {
		return nil, err
	}
	return func() { _ = device.Close() }, nil // every case checks Close
}

type testCase struct {
	name  string
	needs needs
	run   func(*rig)
}

type needs uint8

const (
	plain      needs = 0
	goroutines needs = 1 << iota // it calls from several goroutines
	ownStreams                   // it cannot run on borrowed streams
)

func (o Options) cases() []testCase {
	all := slices.Concat(
		markCases, lazyCases, eventCases, releaseCases, unboundCases, flagCases, timingCases,
		streamCases, awaitCases, waitCases, callbackCases, borrowCases, traceCases, threadCases,
		interprocessCases, portingCases, limitCases, recycleCases, closeCases, faultCases, costCases,
	)
	return slices.DeleteFunc(all, func(c testCase) bool {
		return o.Serial && c.needs&goroutines != 0 || o.Run != nil && !o.Run.MatchString(c.name)
	})
}
