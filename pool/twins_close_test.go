package pool

// These tests lose the device of a queue's owner, or of its borrower.

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// A lendingScript's queues are one native queue, and it tells when the owner frees that.
type lendingScript struct {
	*script
	freeing func(lost bool)
}

type lentQueue struct {
	trimmedQueue
	freeing func(lost bool) // nil if it is borrowed
}

func (s lendingScript) NewQueue(config QueueConfig) (Queue, error) {
	q := lentQueue{trimmedQueue: trimmedQueue{must(s.script.NewQueue(config)).(*scriptQueue), QueueTraits{Native: 8}}}
	if !config.Borrowed {
		q.freeing = s.freeing
	}
	return q, nil
}

func (q lentQueue) Close(lost bool) error {
	if q.freeing != nil {
		q.freeing(lost)
	}
	return nil
}

// lender returns the own stream of the queue that twin borrows.
func lender(sc *script, freeing func(lost bool)) *Stream {
	return must(sc.openAs(lendingScript{sc, freeing}, Config{}).NewStream())
}

// stuckBorrower returns a borrower whose Mark stays in the driver until leave.
func stuckBorrower(t *testing.T) (borrower *Stream, leave func()) {
	borrower, borrowed := twin(t)
	entered, leave := stall(borrowed, nil)
	go func() { _, _ = borrower.Mark() }()
	<-entered
	return borrower, leave
}

// closeUpToBorrowers starts a close and finishes its last marker.
func closeUpToBorrowers(sc *script, own *Stream) {
	q := sc.queues[own]
	sc.during("after Submit", func() error { q.finish(1); return nil })
	go own.Close()
	time.Sleep(keeperPeriod)
	synctest.Wait()
}

func TestAFaultEndsTheWaitForABorrower(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(bool) {})
		borrower, _ := twin(t)
		must(borrower.Mark())
		closeUpToBorrowers(sc, own)
		own.device.Fail(errRefused)
		if !own.freedWithin(time.Minute) {
			t.Error("a minute after the fault, the close still waits for the borrower's work")
			borrower.device.Fail(nil)
			<-own.freed
		}
	})
}

func TestAQueueLearnsOfAFaultThatCameWhileItsBorrowerClosed(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(lost bool) {
			if !lost {
				t.Error("the queue of a lost device is freed as if it had drained")
			}
		})
		must(must(own.device.BorrowStream(8)).Mark())
		closeUpToBorrowers(sc, own)
		own.device.Fail(errRefused)
		<-own.freed
	})
}

func TestAQueueOutlastsTheWorkOfALostBorrower(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(lost bool) {
			if !lost {
				t.Error("the queue is freed as if it had drained, with the borrower's marker pending")
			}
		})
		borrower, _ := twin(t)
		closeUpToBorrowers(sc, own) // the borrower's last marker stands behind the owner's
		borrower.device.Fail(errRefused)
		if !own.freedWithin(time.Minute) {
			t.Error("the close waits for a lost borrower")
		}
	})
}

func TestAQueueOutlastsABorrowersStuckCall(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(bool) { t.Error("the queue is freed while a driver's call uses it") })
		_, leave := stuckBorrower(t)
		defer leave()
		own.device.Fail(errRefused)
		_ = own.Close()
	})
}

func TestAQueueOutlastsTheStuckCallOfABorrowerThatHasClosed(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(bool) { t.Error("the queue is freed while a driver's call uses it") })
		borrower, leave := stuckBorrower(t)
		defer leave()
		borrower.device.Fail(errRefused)
		_ = borrower.Close()
		closeUpToBorrowers(sc, own)
		<-own.freed
	})
}

func TestTheLastMarkerCoversWhatALostBorrowerLeftBefore(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		var freed, kept bool
		own := lender(sc, func(lost bool) { freed, kept = !lost, lost })
		borrower, _ := twin(t)
		must(borrower.Mark())
		borrower.device.Fail(errRefused)
		_ = borrower.Close()
		closeUpToBorrowers(sc, own)
		if <-own.freed; !freed || own.device.Err() != nil {
			t.Errorf("the drained queue is kept: %v, and its device has %v", kept, own.device.Err())
		}
	})
}

func TestABorrowerLearnsOfItsOwnersFaultAtOnce(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		own := lender(sc, func(bool) {})
		borrower, _ := twin(t)
		pending := must(borrower.Mark())
		own.device.Fail(errRefused)
		if _, err := pending.Query(); !errors.Is(err, ErrDeviceLost) || !errors.Is(err, errRefused) {
			t.Errorf("the borrower's mark gives %v", err)
		}
	})
}
