package pool

// These tests are in no bubble: a wait for a mutex stops synctest's clock.

import (
	"errors"
	"sync"
	"testing"
	"time"
)

// twin borrows the one native queue of these tests, on a Device of its own.
func twin(t *testing.T, opts ...StreamOption) (*Stream, *script) {
	sc := newScript(t)
	handle := uintptr(8)
	d, _ := sc.openWith(func(traits *QueueTraits) { traits.Native, handle = handle, 0 })
	return must(d.BorrowStream(8, opts...)), sc
}

func TestNothingOnASharedQueueHoldsUpALazyMark(t *testing.T) {
	for name, holdUp := range map[string]func(s *Stream, lazy Mark) error{
		"Hold":          func(s *Stream, _ Mark) error { _, err := s.Hold(); return err },
		"Call":          func(s *Stream, _ Mark) error { return s.Call(func() {}) },
		"Await of it":   func(s *Stream, lazy Mark) error { return s.Await(lazy) },
		"Await another": func(s *Stream, _ Mark) error { return s.Await(must(must(s.device.NewStream()).Mark())) },
	} {
		t.Run(name, func(t *testing.T) {
			var launching sync.Mutex
			a, _ := twin(t, WithLock(&launching))
			b, _ := twin(t)
			lazy := a.LazyMark()
			launching.Lock()
			time.AfterFunc(20*time.Millisecond, launching.Unlock)
			if err := holdUp(b, lazy); err != nil || a.unsent(lazy.Seq()) {
				t.Errorf("it gave %v, and the marker is still owed: %v", err, a.unsent(lazy.Seq()))
			}
		})
	}
}

func TestAwaitOnASharedQueueAddsNothing(t *testing.T) {
	sc := newScript(t)
	d, _ := sc.openWith(func(traits *QueueTraits) { traits.Native = 8 })
	var launching sync.Mutex
	a, b := must(d.BorrowStream(8, WithLock(&launching))), must(d.BorrowStream(8))
	lazy := a.LazyMark()
	launching.Lock()
	time.AfterFunc(20*time.Millisecond, launching.Unlock)
	if err := b.Await(lazy); err != nil || d.Stats().Markers != 1 {
		t.Errorf("Await() = %v, with %d markers", err, d.Stats().Markers)
	}
}

func TestATwinIsWaitedForOnlyIfItOwesAMarker(t *testing.T) {
	for _, lazy := range []bool{false, true} {
		a, sc := twin(t)
		b, _ := twin(t)
		if lazy {
			a.LazyMark()
		}
		entered, leave := stall(sc, nil)
		go func() { _, _ = a.Mark() }()
		<-entered
		patience := map[bool]time.Duration{false: 10 * time.Second, true: 20 * time.Millisecond}[lazy]
		stalled := time.AfterFunc(patience, leave)
		must(b.Hold())
		if stalled.Stop() {
			leave()
			if lazy {
				t.Error("the gate passed the marker of a lazy mark")
			}
		} else if !lazy {
			t.Error("the gate waited for a call that owes nothing")
		}
	}
}

func TestATwinThatCannotSendItsLastMarkerHoldsUpNoCall(t *testing.T) {
	a, sc := twin(t)
	b, _ := twin(t)
	must(a.Mark()) // which its close waits for
	a.LazyMark()
	refused := make(chan struct{})
	sc.during("Submit", func() error {
		sc.during("Submit", func() error { close(refused); return errRefused })
		return errRefused
	})
	go a.Close()
	<-refused
	watchdog := time.AfterFunc(10*time.Second, func() { a.device.Fail(nil) })
	if err := b.Call(func() {}); err != nil || !watchdog.Stop() {
		t.Errorf("Call() = %v, and waited for the other's work", err)
	}
}

func TestAwaitOnASharedQueueOutlastsTheOthersClose(t *testing.T) {
	a, sc := twin(t)
	b, _ := twin(t)
	lazy := a.LazyMark()
	entered, leave := stall(sc, nil)
	go a.Close()
	<-entered
	time.AfterFunc(20*time.Millisecond, leave)
	if err := b.Await(lazy); err != nil || a.unsent(lazy.Seq()) {
		t.Errorf("Await() = %v, and the marker is still owed: %v", err, a.unsent(lazy.Seq()))
	}
}

func TestAwaitOnASharedQueuePassesAFailureOn(t *testing.T) {
	a, failing := twin(t)
	b, sc := twin(t)
	lazy := a.LazyMark()
	failing.during("Submit", func() error { return ErrDeviceLost })
	_ = b.Await(lazy)
	sc.queues[b].finish(1)
	later, _ := b.Mark()
	if err := later.Wait(t.Context()); !errors.Is(err, ErrDeviceLost) {
		t.Errorf("a later mark gave %v", err)
	}
}

func TestAClosedStreamIsNoTwin(t *testing.T) {
	a, _ := twin(t)
	b, _ := twin(t)
	a.device.Fail(nil)
	if _ = a.Close(); a.twins.Load() != nil || b.twins.Load() != nil {
		t.Error("the streams keep each other reachable")
	}
}

// A fullScript's rings are one native queue, which never has room.
type fullScript struct{ *script }

type fullRing struct{ scriptRing }

func (s fullScript) NewQueue(config QueueConfig) (Queue, error) {
	return fullRing{must(s.script.NewQueue(config)).(scriptRing)}, nil
}

func (fullRing) Traits() QueueTraits                     { return QueueTraits{Native: 8, GoMemory: true} }
func (fullRing) Reserve(Op) (place, end uint64, ok bool) { return 0, 0, false }
func (fullRing) ReserveOne() (place uint64, ok bool)     { return 0, false }

func TestAWaitForRoomForATwinsMarkerEndsWithItsOwnStream(t *testing.T) {
	for want, end := range map[error]func(*Stream){
		ErrDeviceLost: func(s *Stream) { s.device.Fail(nil) },
		ErrClosed:     func(s *Stream) { _ = s.Close() },
	} {
		open := func() *Stream {
			sc := newScript(t)
			sc.reserver = true
			return must(sc.openAs(fullScript{sc}, Config{}).BorrowStream(8))
		}
		a, b := open(), open()
		a.LazyMark()
		time.AfterFunc(20*time.Millisecond, func() { end(b) })
		watchdog := time.AfterFunc(10*time.Second, func() { a.device.Fail(nil) })
		if _, err := b.Hold(); !errors.Is(err, want) || !watchdog.Stop() {
			t.Errorf("Hold() = %v, want %v at once", err, want)
		}
		a.device.Fail(nil)
		_ = a.Close()
	}
}

func TestCloseSeesTheGateOfAnAwaitedStreamsTwin(t *testing.T) {
	holder, _ := twin(t)
	awaited, _ := twin(t)
	must(holder.Hold())
	waiting := must(newScript(t).open(Config{}).NewStream())
	if err := waiting.Await(must(awaited.Mark())); err != nil || !waiting.device.gated(gateSearch{}) {
		t.Errorf("Await() = %v, and a close would wait for the gate", err)
	}
}

func TestAnIdleTwinDoesNotMakeALaterGateCount(t *testing.T) {
	awaited, _ := twin(t)
	twin(t)
	mark := must(awaited.Mark())
	must(awaited.Hold())
	waiting := must(newScript(t).open(Config{}).NewStream())
	if err := waiting.Await(mark); err != nil || waiting.device.gated(gateSearch{}) {
		t.Errorf("Await() = %v, and a close would give up on work that stands behind no gate", err)
	}
}

func TestTheCloseOfALostQueueDoesNotWaitForItsBorrower(t *testing.T) {
	d, _ := newScript(t).openWith(func(traits *QueueTraits) { traits.Native = 8 })
	own := must(d.NewStream())
	borrower, _ := twin(t)
	pending := must(borrower.Mark())
	d.Fail(errRefused)
	watchdog := time.AfterFunc(10*time.Second, func() { borrower.device.Fail(nil) })
	defer watchdog.Stop()
	_ = own.Close()
	requireOutcome(t, pending, false, errRefused)
}
