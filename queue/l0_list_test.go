package queue_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

func TestL0RefusesListsThatItCannotUse(t *testing.T) {
	control.Require(t)
	rig, stranger := control.NewRig(t, l0Core), control.NewRig(t, l0Core)
	sibling := *rig
	_, sibling.Device, _ = queue.L0Handles(l0CoreSecond)
	d := l0Open(t, l0Core, queue.Config{Context: uintptr(rig.Context)})
	for name, list := range map[string]l0.List{"context": stranger.List(0, 0), "device": sibling.List(0, 0)} {
		if _, err := d.BorrowStream(uintptr(list)); !errors.Is(err, pool.ErrWrongDevice) {
			t.Errorf("a list of another %s gives %v", name, err)
		}
	}
	if _, err := d.BorrowStream(0); err == nil {
		t.Error("the zero list was borrowed")
	}
	if _, err := d.BorrowEvent(0); err == nil {
		t.Error("the zero event was borrowed")
	}
}

func TestL0MarksOnAnOutOfOrderListCoverEarlierWork(t *testing.T) {
	standIn := control.Require(t)
	for name, c := range map[string]struct {
		index   int
		options []pool.StreamOption
	}{
		"the driver says so": {l0Core, nil},
		"the caller says so": {l0Zex, []pool.StreamOption{pool.OutOfOrder()}},
		"nobody says so":     {l0None, nil},
	} {
		t.Run(name, func(t *testing.T) {
			rig := control.NewRig(t, c.index)
			list, words := rig.List(0, l0.Asynchronous), rig.Words(3)
			s := l0Borrow(t, c.index, rig, list, c.options...)
			// behindCopy takes a mark while an earlier copy, which later commands may pass, is held up.
			behindCopy := func(take func() pool.Mark) {
				gate := rig.Event()
				words[1]++
				l0Must(t, list.Copy(words[:1], words[1:], 0, gate))
				defer standIn.FreezeClock(0)()
				mark := take()
				l0WantPending(t, mark)
				standIn.FreezeClock(100)
				l0Must(t, errors.Join(gate.Signal(), mark.Wait(t.Context())))
			}
			behindCopy(func() pool.Mark { return l0Get(s.Mark())(t) })
			behindCopy(func() pool.Mark {
				return l0Get(s.Carry(func(loan pool.Loan) error { return list.Copy(words[2:], words[:1], l0.Event(loan.Signal)) }, 0))(t)
			})
			if atomic.LoadUint64(&words[2]) != words[1] {
				t.Error("the carried copy passed the one before it")
			}
			start, end := l0StampAt(t, s, 0), l0Get(s.Device().NewEvent(pool.Timing))(t)
			behindCopy(func() pool.Mark { l0Must(t, end.Record(s)); return l0Get(end.Mark())(t) })
			if elapsed := l0Get(start.Elapsed(end))(t); elapsed != 100*l0Tick {
				t.Errorf("Elapsed = %v: the stamp passed the copy before it", elapsed)
			}
		})
	}
}

// The stand-in ends the process if the closed list's counter loses its last event under the wait.
func TestL0AwaitedEventOutlivesItsList(t *testing.T) {
	control.Require(t)
	d := l0Open(t, l0Core, queue.Config{})
	producer, waiter, other := l0Get(d.NewStream())(t), l0Get(d.NewStream())(t), l0Get(d.NewStream())(t)
	producerGate, waiterGate := l0Get(producer.Hold())(t), l0Get(waiter.Hold())(t)
	l0Must(t, waiter.Await(l0Get(producer.Mark())(t)))
	producerGate.Open()
	l0Must(t, producer.Close())
	l0Burst(t, other, 500, 0) // signals every idle event anew
	waiterGate.Open()
	l0Must(t, waiter.Sync(t.Context()))
}

func TestL0ReusedWordCountsFromZero(t *testing.T) {
	control.Require(t)
	d := l0Open(t, l0Core, queue.Config{Variant: "word"})
	for range 3 {
		s := l0Get(d.NewStream())(t)
		gate := l0Get(s.Hold())(t)
		l0WantPending(t, l0Get(s.Mark())(t))
		gate.Open()
		l0Must(t, s.Close())
	}
}

func TestL0UndeclaredOutOfOrderListIsAnErrorNotAnEarlyMark(t *testing.T) {
	control.Require(t)
	rig := control.NewRig(t, l0Zex)
	d := l0Get(l0OpenNamed("l0:2", queue.Config{Context: uintptr(rig.Context)}, pool.Config{}))(t)
	s := l0Get(d.BorrowStream(uintptr(rig.List(0, l0.Asynchronous))))(t)
	if _, err := s.Mark(); !errors.Is(err, l0.InvalidArgument) {
		t.Errorf("Mark = %v", err)
	}
	l0Must(t, d.Close())
}

func TestL0SynchronousLists(t *testing.T) {
	control.Require(t)
	for name, open := range map[string]func(*testing.T) *pool.Stream{
		"own": func(t *testing.T) *pool.Stream {
			return l0Get(l0Open(t, l0None, queue.Config{Variant: "synchronous"}).NewStream())(t)
		},
		"borrowed": func(t *testing.T) *pool.Stream {
			rig := control.NewRig(t, l0Core)
			return l0Borrow(t, l0Core, rig, rig.List(l0.InOrder, l0.Synchronous))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			start, end := l0Record(t, s, pool.Timing), l0Record(t, s, pool.Timing)
			if elapsed, err := start.Elapsed(end); elapsed < 0 || err != nil {
				t.Errorf("Elapsed, with no wait = %v, %v", elapsed, err)
			}
			if _, err := s.Hold(); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("Hold = %v; it could never return", err)
			}
			var called, opened atomic.Bool
			if l0Must(t, s.Call(func() { called.Store(true) })); !called.Load() {
				t.Error("Call returned first, so later work would pass it")
			}
			other := l0Get(l0Open(t, l0Pool, queue.Config{}).NewStream())(t)
			gate, mark := l0Get(other.Hold())(t), l0Get(other.Mark())(t)
			time.AfterFunc(5*time.Millisecond, func() { opened.Store(true); gate.Open() })
			if l0Must(t, s.Await(mark)); !opened.Load() {
				t.Error("Await returned first, so later work would pass the mark")
			}
		})
	}
}

func TestL0PriorityReachesTheList(t *testing.T) {
	control.Require(t)
	d := l0Open(t, l0Core, queue.Config{})
	for priority, want := range map[int]l0.Priority{-9: l0.PriorityLow, 0: l0.PriorityNormal, 9: l0.PriorityHigh} {
		s := l0Get(d.NewStream(pool.WithPriority(priority)))(t)
		if got := l0Get(l0.List(s.Native()).Priority())(t); got != want {
			t.Errorf("priority %d became %d, want %d", priority, got, want)
		}
	}
}

func TestL0OnlyTheCallerAppendsToAListThatItHolds(t *testing.T) {
	standIn := control.Require(t)
	rig := control.NewRig(t, l0Core)
	own := l0Get(l0Open(t, l0Core, queue.Config{}).NewStream())(t)
	earlier := own.LazyMark()
	own.Native()
	for name, marks := range map[string][]pool.Mark{
		"own":      {earlier, own.LazyMark()},
		"borrowed": {l0Borrow(t, l0Core, rig, rig.List(l0.InOrder, l0.Asynchronous)).LazyMark()},
	} {
		if calls := l0Appends(standIn.Count(func() { l0Must(t, pool.WaitAll(t.Context(), marks...)) })); len(calls) > 0 {
			t.Errorf("%s: a wait, which any goroutine may make, appended %v", name, calls)
		}
	}
}

func TestL0LazyMarksShareAnAppendWhereThatIsSafe(t *testing.T) {
	standIn := control.Require(t)
	d := l0Open(t, l0Core, queue.Config{})
	locked := l0Get(d.NewStream(pool.WithLock(new(sync.Mutex))))(t)
	locked.Native()
	for name, s := range map[string]*pool.Stream{"locked": locked, "never handed out": l0Get(d.NewStream())(t)} {
		calls := l0Appends(standIn.Count(func() { l0Must(t, pool.WaitAll(t.Context(), s.LazyMark(), s.LazyMark(), s.LazyMark())) }))
		if calls.Total() != 1 {
			t.Errorf("%s: three lazy marks appended %v", name, calls)
		}
	}
}
