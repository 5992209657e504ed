package locked

import (
	"errors"
	"sync"
	"time"
)

// An Event follows its latest record. Set its options before the first.
type Event struct {
	Timed    bool // each record has a stamp
	Blocking bool // Wait sleeps at once

	mu     sync.Mutex
	stream *Stream
	number uint64
	stamp  *signal
}

// Record sends a barrier with a signal of its own.
func (e *Event) Record(s *Stream) error {
	pool := &s.signals.plain
	if e.Timed {
		pool = &s.signals.timed
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	number, output, err := s.barrier(pool, nil, e.Timed)
	if err != nil {
		return err
	}
	e.stream, e.number = s, number
	if e.Timed {
		e.stamp.release()
		e.stamp = output
	}
	return nil
}

func (e *Event) pending(use bool) (s *Stream, output *signal) {
	e.mu.Lock()
	if s = e.stream; s != nil {
		output = s.pending(e.number, use)
	}
	e.mu.Unlock()
	return s, output
}

// Query reports whether the latest record has finished.
func (e *Event) Query() bool {
	_, output := e.pending(false)
	return output == nil
}

// Wait waits for the latest record.
func (e *Event) Wait() {
	s, output := e.pending(true)
	if output == nil {
		return
	}
	spin := spinTime
	if e.Blocking {
		spin = 0
	}
	s.alarm.await(spin, output.done)
	output.release()
}

// Block makes later work on s wait for the latest record.
func (e *Event) Block(s *Stream) (err error) {
	if _, output := e.pending(true); output != nil {
		_, _, err = s.barrier(&s.signals.plain, output, false)
	}
	return err
}

// Elapsed returns the time from e's latest record to that of end.
func (e *Event) Elapsed(end *Event) (time.Duration, error) {
	from, err := e.time()
	if err != nil {
		return 0, err
	}
	to, err := end.time()
	return to - from, err
}

func (e *Event) time() (time.Duration, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stamp == nil || !e.stamp.done() {
		return 0, errors.New("locked: the event has no finished, timed record")
	}
	_, end := e.stamp.Stamps()
	return end, nil
}
