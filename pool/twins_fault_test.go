package pool

// These tests follow a fault from a queue's owner to its borrowers, and back.

import (
	"errors"
	"testing"
	"testing/synctest"
)

// passOnOpen lets a gate that sc opens release m, whose marker is a count, to a poller.
func passOnOpen(sc *script, q *scriptQueue, m Mark) {
	sc.during("Open", func() error {
		q.finish(m.Seq())
		_, _ = m.Query()
		return nil
	})
}

func TestAnOwnerIsSealedBeforeItsBorrowersGateIsForced(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		sc.counted = always
		own := lender(sc, func(bool) {})
		borrower, borrowed := twin(t)
		must(borrower.Hold())
		behind := must(own.Mark())
		passOnOpen(borrowed, sc.queues[own], behind)
		own.device.Fail(errRefused)
		requireOutcome(t, behind, false, errRefused)
	})
}

func TestEveryBorrowerIsSealedBeforeAnyGateIsForced(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(bool) {})
		first, holding := twin(t)
		marking := newScript(t)
		marking.counted = always
		second := must(marking.openAs(lendingScript{script: marking}, Config{}).BorrowStream(8))
		must(first.Hold())
		behind := must(second.Mark())
		passOnOpen(holding, marking.queues[second], behind)
		own.device.Fail(errRefused)
		requireOutcome(t, behind, false, errRefused)
	})
}

func TestWhoBorrowsAfterTheFaultLearnsOfIt(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		lender(sc, func(bool) {}).device.Fail(errRefused)
		d, _ := newScript(t).openWith(func(traits *QueueTraits) { traits.Native = 8 })
		late, err := d.BorrowStream(8)
		if err == nil {
			_, err = late.Mark()
		}
		if !errors.Is(err, errRefused) {
			t.Errorf("a marker for the queue of a lost device gives %v", err)
		}
	})
}

func TestAnOwnerFreesItsQueueOnceABorrowersCallHasReturned(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		freed := false
		own := lender(sc, func(bool) { freed = true })
		borrower, leave := stuckBorrower(t)
		borrower.device.Fail(errRefused)
		_ = borrower.Close()
		leave()
		synctest.Wait()
		closeUpToBorrowers(sc, own)
		if err := own.device.Close(); err != nil || !freed || own.device.Stats().Signals != 0 {
			t.Errorf("a device that is well closed with %v; its queue is freed: %v; %d signals are left", err, freed, own.device.Stats().Signals)
		}
	})
}
