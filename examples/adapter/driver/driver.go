// Package driver stands for a vendor's API, and knows nothing of tidemark. It
// has what every accelerator has: lanes that run commands in order, and fences.
package driver

import (
	"sync"
	"time"
)

// A Fence is signalled by a lane or by the host.
type Fence struct {
	changed sync.Cond
	at      time.Time // zero until it is signalled
}

// NewFence returns a fence that is not signalled.
func NewFence() *Fence { return &Fence{changed: sync.Cond{L: new(sync.Mutex)}} }

// Signal signals the fence and stamps it.
func (f *Fence) Signal() { f.set(time.Now()) }

// Reset makes the fence unsignalled again. A lane that has yet to see its signal then waits for good.
func (f *Fence) Reset() { f.set(time.Time{}) }

func (f *Fence) set(at time.Time) {
	f.changed.L.Lock()
	defer f.changed.L.Unlock()
	f.at = at
	f.changed.Broadcast()
}

// Stamp returns when the fence was signalled, or the zero time.
func (f *Fence) Stamp() time.Time {
	f.changed.L.Lock()
	defer f.changed.L.Unlock()
	return f.at
}

// Wait returns once the fence is signalled.
func (f *Fence) Wait() {
	f.changed.L.Lock()
	defer f.changed.L.Unlock()
	for f.at.IsZero() {
		f.changed.Wait()
	}
}

// A Lane runs commands in order. It has room for any number.
type Lane struct {
	changed  sync.Cond
	commands []command
	closed   bool
}

type command struct {
	do    func(*Fence)
	fence *Fence
}

// NewLane starts a lane.
func NewLane() *Lane {
	l := &Lane{changed: sync.Cond{L: new(sync.Mutex)}}
	go func() {
		for batch := l.take(nil); len(batch) > 0; batch = l.take(batch[:0]) {
			for _, c := range batch {
				c.do(c.fence)
			}
		}
	}()
	return l
}

// take swaps the waiting commands for an empty slice. It returns none only once the lane is closed.
func (l *Lane) take(empty []command) (batch []command) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	for len(l.commands) == 0 && !l.closed {
		l.changed.Wait()
	}
	batch, l.commands = l.commands, empty
	return batch
}

// AppendWait holds the lane's later commands until the fence is signalled.
func (l *Lane) AppendWait(f *Fence) { l.append(command{(*Fence).Wait, f}) }

// AppendSignal signals the fence after the lane's earlier commands.
func (l *Lane) AppendSignal(f *Fence) { l.append(command{(*Fence).Signal, f}) }

func (l *Lane) append(c command) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	l.commands = append(l.commands, c)
	l.changed.Signal()
}

// Close frees the lane once its commands have run, and does not wait.
func (l *Lane) Close() {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	l.closed = true
	l.changed.Signal()
}
