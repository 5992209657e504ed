package pool

// This file asks a marker's signal whether it has finished, as seldom as it can.

import (
	"sync"

	"go.uber.org/atomic"
)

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
	for target := shared.aim(seq, s.sent.Load()); ; target = seq {
		if s.ask(target) {
			shared.streak = min(shared.streak+1, longestStreak)
			if seq == s.sent.Load() {
				shared.streak = 0
			}
			return true
		}
		if shared.streak = 0; target == seq {
			shared.pendingRound, shared.pendingSeq = round, seq
			return false
		}
	}
}

const longestStreak = 10

// aim lies ever further beyond seq while the driver keeps saying done, so that
// a run of finished marks costs a logarithmic number of calls.
func (a *sharedAsk) aim(seq, sent uint64) uint64 {
	if a.streak < 2 {
		return seq
	}
	return max(seq, min(seq+1<<(2*(a.streak-1)), sent))
}

// pin returns a reference to the signal of an unfinished marker, or nil. The
// window keeps its own until the marker is known finished, so a signal that is
// retained before then is still that marker's.
func (s *Stream) pin(seq uint64) *signal {
	sig := s.device.signals.retain(s.window.Get(seq))
	if sig != nil && s.progress() >= seq {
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
