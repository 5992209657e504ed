package pool

import (
	"sync"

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
	if s.advance(seq) {
		return
	}
	for old := s.beyond.Load(); old < seq && !s.beyond.CompareAndSwap(old, seq); {
		old = s.beyond.Load()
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

// A sharedAsk lets one goroutine at a time into the driver, whose lock launches need too.
type sharedAsk struct {
	mu     sync.Mutex
	rounds atomic.Uint64
	// In round pendingRound the driver said that pendingSeq had not finished.
	pendingRound, pendingSeq uint64
	streak                   int // answers of done in a row
}

// askShared takes another's answer of pending only from a call that began after
// this one: an earlier answer may predate the caller's own synchronize.
func (s *Stream) askShared(seq uint64) bool {
	shared := &s.asking
	came := shared.rounds.Load()
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if s.progress() >= seq {
		return true
	}
	if shared.pendingRound > came && shared.pendingSeq <= seq {
		return false
	}
	round := shared.rounds.Inc()
	if s.gallop(seq) {
		return true
	}
	shared.pendingRound, shared.pendingSeq = round, seq
	return false
}

// gallop asks ever further ahead while the driver keeps saying done, so that a
// run of finished marks costs a logarithmic number of calls.
func (s *Stream) gallop(seq uint64) bool {
	const longestStreak = 10
	if streak := s.asking.streak; streak >= 2 {
		if ahead := min(seq+1<<(2*(streak-1)), s.sent.Load()); ahead > seq {
			if s.ask(ahead) {
				s.asking.streak = min(streak+1, longestStreak)
				return true
			}
			s.asking.streak = 0
		}
	}
	if !s.ask(seq) {
		s.asking.streak = 0
		return false
	}
	s.asking.streak = min(s.asking.streak+1, longestStreak)
	if seq == s.sent.Load() {
		s.asking.streak = 0
	}
	return true
}

// pin returns a reference to the signal of an unfinished marker, or nil. The
// window keeps its own until the marker is known finished, so a signal that is
// retained before then is still that marker's.
func (s *Stream) pin(seq uint64) *signal {
	sig := s.device.signals.retain(s.window.Get(seq))
	if sig != nil && (s.progress() >= seq || sig.Value.native == nil) {
		s.device.signals.release(sig)
		return nil
	}
	return sig
}

// ask queries a marker's signal, under the guard. A counted marker is finished
// only by its count, which may come in a packet of its own.
func (s *Stream) ask(seq uint64) (finished bool) {
	sig := s.pin(seq)
	if sig == nil {
		return s.progress() >= seq
	}
	defer s.device.signals.release(sig)
	if sig.Value.behind.Load() == seq || s.device.fault.Load() != nil {
		return false
	}
	done, err := sig.Value.native.Done()
	if err != nil {
		s.device.Fail(err)
		return false
	}
	if done {
		s.reach(seq)
	}
	return done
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
