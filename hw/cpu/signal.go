// Package cpu is an AQL packet processor in Go. Its signals and rings live on
// the Go heap, where the race detector sees them.
package cpu

import (
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/ring"
)

// An Agent owns the signals that its queues' packets may name. A handle is an
// index, since a Go address must not be kept in a packet.
type Agent struct {
	signals *ring.Slab[*Signal]
	epoch   time.Time
}

// NewAgent returns an agent with no signals.
func NewAgent() *Agent {
	return &Agent{signals: ring.NewSlab[*Signal](ring.MaxIndex, nil), epoch: time.Now()}
}

// A Signal is a value that packets wait on, and lower by one when they complete.
type Signal struct {
	value atomic.Int64
	// watched says that sleepers is not empty. A sleeper sets it and then loads
	// value; a writer changes value and then loads it.
	watched atomic.Bool

	timed      bool
	start, end time.Duration // written before the completion that publishes them
	node       *ring.Node[*Signal]

	mu       sync.Mutex
	sleepers []*Queue
	_        [48]byte // two cache lines in all
}

// NewSignal makes a signal. The packets that complete a timed one stamp it.
func (a *Agent) NewSignal(value int64, timed bool) (*Signal, error) {
	node := a.signals.Get()
	if node == nil {
		return nil, errors.New("cpu: too many signals")
	}
	node.Value = &Signal{timed: timed, node: node}
	node.Value.value.Store(value)
	return node.Value, nil
}

// Destroy frees a signal that no unfinished packet names.
func (a *Agent) Destroy(s *Signal) {
	s.node.Value = nil
	a.signals.Put(s.node)
}

// Trim frees the room of destroyed signals.
func (a *Agent) Trim() { a.signals.Trim(0) }

// Time places a stamp on the host's clock.
func (a *Agent) Time(stamp time.Duration) time.Time { return a.epoch.Add(stamp) }

func (a *Agent) find(handle aql.Signal) *Signal {
	if node := a.signals.At(ring.Index(handle)); node != nil && handle <= ring.MaxIndex {
		return node.Value
	}
	return nil
}

// Handle returns what packets name the signal by.
func (s *Signal) Handle() aql.Signal { return aql.Signal(s.node.Index()) }

// Value loads the value.
func (s *Signal) Value() int64 { return s.value.Load() }

// Store sets the value, and wakes the queues that wait on it.
func (s *Signal) Store(value int64) {
	s.value.Store(value)
	s.notify()
}

// Stamps returns when the packet that completed a timed signal began and ended.
func (s *Signal) Stamps() (start, end time.Duration) { return s.start, s.end }

func (s *Signal) notify() {
	if !s.watched.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.sleepers {
		q.rouse()
	}
}

func (s *Signal) watch(q *Queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sleepers = append(s.sleepers, q)
	s.watched.Store(true)
}

func (s *Signal) unwatch(q *Queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sleepers = slices.DeleteFunc(s.sleepers, func(sleeper *Queue) bool { return sleeper == q })
	s.watched.Store(len(s.sleepers) > 0)
}
