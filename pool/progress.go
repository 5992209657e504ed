package pool

import (
	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/internal/pace"
)

// progress is the last marker known finished. Unlike the watermark it goes on
// after a seal, so that a failed stream can still be drained and freed.
func (s *Stream) progress() uint64 {
	word := s.word.Load()
	if word&sealedBit == 0 {
		return word >> 1
	}
	return max(word>>1, s.beyond.Load())
}

func (s *Stream) reach(seq uint64) {
	if !s.advance(seq) {
		raise(&s.beyond, seq)
	}
}

// raise sets highest to seq, unless it is higher.
func raise(highest *atomic.Uint64, seq uint64) {
	for old := highest.Load(); old < seq && !highest.CompareAndSwap(old, seq); {
		old = highest.Load()
	}
}

// look loads the queue's counter, which costs no driver call.
func (s *Stream) look() (passed uint64) {
	switch {
	case s.counter == nil:
		return 0
	case s.traits.GoMemory:
		// The counter may have a new owner by now, but then the timeline is sealed.
		if passed = s.queue.Passed(); passed <= s.watermark() || s.advance(passed) {
			return passed
		}
	}
	if !s.guard.enter() {
		return 0
	}
	passed = s.queue.Passed()
	s.reach(passed)
	s.guard.leave()
	return passed
}

// plainlyPending is the short way to the answer that pollers get most: the
// marker was sent, it is a count, and the counter has not moved.
func (s *Stream) plainlyPending(seq uint64) bool {
	if !s.freeCounter || seq > s.sent.Load() || order(s.order.Load())&orderOwed != 0 || s.window.Get(seq) != 0 {
		return false
	}
	if s.reserver == nil {
		s.noteObserver(querying)
	}
	passed, word := s.queue.Passed(), s.word.Load()
	return passed <= word>>1 && seq > word>>1 && word&sealedBit == 0
}

// poll implements source.
func (s *Stream) poll(seq uint64, why intent) error {
	if s.reserver == nil {
		s.noteObserver(why)
	}
	if s.observe(seq) || !s.unsent(seq) {
		return nil
	}
	return s.nudge(why)
}

// observe looks whether a marker has finished, and asks its signal if the counter cannot tell.
func (s *Stream) observe(seq uint64) (finished bool) {
	passed := s.look()
	if passed >= seq {
		return true
	}
	index := s.window.Get(seq)
	if index == 0 {
		return false
	}
	// A signal that was recycled meanwhile may mislead, but then the watermark has passed.
	if sig := s.device.signals.slab.At(index); sig == nil || passed < sig.Value.behind.Load() {
		return false
	}
	if !s.guard.enter() {
		return false
	}
	defer s.guard.leave()
	if s.reserver != nil {
		return s.ask(seq)
	}
	return s.askShared(seq)
}

// sleep implements source.
func (s *Stream) sleep(seq uint64, nap *pace.Backoff) {
	if s.sleeper == nil || !s.guard.enter() {
		nap.Sleep()
		return
	}
	defer s.guard.leave()
	until, sig := s.dependency(seq, true)
	if sig == nil {
		nap.Sleep()
		return
	}
	defer s.device.signals.release(sig)
	until.Seq = seq
	if err := s.sleeper.Sleep(until); err != nil {
		s.device.Fail(err)
	}
}

// wake implements source.
func (s *Stream) wake() {
	if s.sleeper != nil && s.guard.enter() {
		s.sleeper.Wake()
		s.guard.leave()
	}
}

// dependency returns what stands for an unfinished marker that has been sent,
// with a reference to it: its signal, or else the counter if that will do.
func (s *Stream) dependency(seq uint64, counterWillDo bool) (Dependency, *signal) {
	if s.unsent(seq) {
		return Dependency{}, nil
	}
	if sig := s.pin(seq); sig != nil {
		return Dependency{Signal: sig.Value.native}, sig
	}
	if s.counter == nil || !counterWillDo {
		return Dependency{}, nil
	}
	// The stream keeps its own reference until after it is sealed.
	counter := s.device.signals.retain(s.counter.Index())
	if counter == nil || s.sealed() || s.progress() >= seq {
		s.device.signals.release(counter)
		return Dependency{}, nil
	}
	return Dependency{Signal: counter.Value.native, Count: seq}, counter
}

func (s *Stream) interrupt() {
	if s.wanted.Load() != 0 {
		s.settle()
	}
	if s.roomWanted.Load() {
		s.announceRoom()
	}
	s.device.keeper.kick()
}

// settle wakes the waiters of a queue that has no watcher.
func (s *Stream) settle() {
	for last, seq := uint64(0), s.wanted.Load(); seq != 0 && seq != last; last, seq = seq, s.wanted.Load() {
		_ = s.poll(seq, waiting) // tried again at the next interrupt, or by the keeper
		if s.watermark() >= seq {
			s.wakeWaiters() // whoever advanced may not have got to it, and wanted must move on
		}
	}
}
