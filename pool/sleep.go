package pool

import "sync"

// A sleeper is a pooled waiter for a goroutine. Others who want the same mark
// until the same context ends keep it company, and are woken all at once.
type sleeper struct {
	waiter
	woken chan struct{}

	// Under the lock of line, while the sleeper is enlisted there.
	line       *timeline
	ended      <-chan struct{}
	companions int
	company    sync.Cond
}

func newSleeper() *sleeper {
	w := &sleeper{woken: make(chan struct{}, 1)}
	w.sleeper, w.company.L = w, w
	w.notify = func() { w.woken <- struct{}{} }
	return w
}

// Unlock and Lock are for company. Who wakes needs no lock, and must leave the sleeper alone.
func (w *sleeper) Unlock() { w.line.mu.Unlock() }
func (w *sleeper) Lock()   {}

// sleepAlone returns when seq has an outcome, or ended is closed.
func (t *timeline) sleepAlone(seq uint64, ended <-chan struct{}) {
	var w *sleeper
	if s := t.stream; s != nil {
		w = s.device.sleepers.Get().(*sleeper)
		defer s.device.sleepers.Put(w)
	} else {
		w = newSleeper()
	}
	w.seq, w.line, w.ended = seq, t, ended
	t.enlist(&w.waiter)
	select {
	case <-w.woken:
	case <-ended:
		if !t.dismiss(&w.waiter) {
			<-w.woken
		}
	}
	// It has left the heap, so every companion that it will have is waiting.
	w.company.Broadcast()
	w.line, w.ended, w.companions = nil, nil, 0
}

// accompany is sleepAlone beside the latest sleeper, if that waits for the same. Otherwise it returns false.
func (t *timeline) accompany(seq uint64, ended <-chan struct{}) bool {
	t.mu.Lock()
	if last := len(t.waiters) - 1; last >= 0 {
		if w := t.waiters[last].sleeper; w != nil && w.seq == seq && w.ended == ended {
			w.companions++
			w.company.Wait()
			return true
		}
	}
	t.mu.Unlock()
	return false
}

// sleeping counts the waiters and their companions.
func (t *timeline) sleeping() (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.waiters {
		if count++; w.sleeper != nil {
			count += w.sleeper.companions
		}
	}
	return count
}
