// Package locked is the baseline for AQL queues: the event design of LLVM's
// offload runtime for AMD GPUs, in Go. Each event, stream and pool has a lock,
// and each record takes a signal and sends a barrier.
//
// It gets every saving that leaves the design as it is: work takes no signal,
// an untimed event holds none, and no lock is held while the host waits for an event.
package locked

import (
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/aql"
)

// A Signal is a value that a packet lowers by one when it completes.
type Signal interface {
	Handle() aql.Signal
	Value() int64
	Store(int64)
	// Stamps is called only on a timed signal that has completed.
	Stamps() (start, end time.Duration)
}

// Signals is a device's pools of plain and timed signals.
type Signals struct{ plain, timed signalPool }

// NewSignals returns pools that grow by calling create. Its signals stay the caller's to free.
func NewSignals(create func(timed bool) (Signal, error)) *Signals {
	return &Signals{signalPool{create: create}, signalPool{create: create, timed: true}}
}

type signalPool struct {
	create func(timed bool) (Signal, error)
	timed  bool
	mu     sync.Mutex
	idle   []*signal
}

type signal struct {
	Signal
	handle aql.Signal
	pool   *signalPool
	users  atomic.Int32
}

// get returns an armed signal with one user.
func (p *signalPool) get() (*signal, error) {
	s, err := p.take()
	if err != nil {
		return nil, err
	}
	s.Store(1)
	s.users.Store(1)
	return s, nil
}

func (p *signalPool) take() (*signal, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s, nil
	}
	native, err := p.create(p.timed)
	if err != nil {
		return nil, err
	}
	return &signal{Signal: native, handle: native.Handle(), pool: p}, nil
}

func (s *signal) done() bool { return s.Value() == 0 }

func (s *signal) release() {
	if s == nil || s.users.Dec() > 0 {
		return
	}
	s.pool.mu.Lock()
	s.pool.idle = append(s.pool.idle, s)
	s.pool.mu.Unlock()
}
