package queuetest

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

var streamCases = []testCase{
	{"stream/calls-run-in-order", plain, callsRunInOrder},
	{"stream/later-work-waits-for-a-call", plain, laterWorkWaitsForCall},
	{"stream/gate-holds-work", plain, gateHoldsWork},
	{"stream/gate-opened-twice-opens-no-other", plain, gateOpensOnce},
	{"stream/sync", plain, syncCoversWork},
	{"stream/any-priority-works", ownStreams, anyPriorityWorks},
	{"stream/takes-the-callers-lock", goroutines | ownStreams, takesCallersLock},
	{"stream/misuse-is-an-error", plain, misuseIsAnError},
	{"stream/takes-256-submissions-behind-a-gate", ownStreams, takes256BehindGate},
	{"stream/full-queue-waits-for-room", goroutines | ownStreams, fullQueueWaitsForRoom},
	{"stream/thousands-of-timed-records-behind-a-gate", goroutines, timedRecordsBehindGate},
}

func callsRunInOrder(r *rig) {
	s, work := r.stream(), r.work()
	var next atomic.Uint64
	count := uint64(r.size(30, 100_000))
	for i := range count {
		ok(work.Store(s, 0, i+1))
		ok(s.Call(r.guard(func() {
			equal("the call's turn", next.Inc()-1, i)
			equal("the word written before the call", work.Load(0), i+1)
		})))
	}
	r.until(func() bool { return next.Load() == count }) // nobody waits or queries
}

// holdsWork checks that work after the blocker runs only once it opens.
func holdsWork(r *rig, block blocker) {
	s, other, work := r.stream(), r.stream(), r.work()
	open := block(r, s, other)
	ok(work.Store(s, 0, 1))
	ran, after := flag(s), must(s.Mark())
	r.stuck(after)
	is("Sync", r.waitBriefly(s.Sync), context.DeadlineExceeded)
	require(work.Load(0) == 0 && !ran.Load(), "later work ran too early")
	open()
	r.wait(after)
	require(work.Load(0) == 1 && ran.Load(), "early completion: the mark is done before its work")
}

func laterWorkWaitsForCall(r *rig) { holdsWork(r, laterCall) }
func gateHoldsWork(r *rig)         { holdsWork(r, laterHold) }

func gateOpensOnce(r *rig) {
	s := r.stream()
	old := times(20, func(int) pool.Gate {
		gate := r.hold(s)
		gate.Open()
		gate.Open()
		return gate
	})
	ok(s.Sync(r.ctx))
	gates := []pool.Gate{{}}
	for range 3 {
		gate, m := r.held(s)
		for _, stale := range append(old, gates...) {
			stale.Open()
		}
		r.stuck(m)
		gate.Open()
		r.wait(m)
		gates = append(gates, gate)
	}
}

func syncCoversWork(r *rig) {
	s, work := r.stream(), r.work()
	ok(s.Sync(r.ctx))
	for i := range uint64(r.size(20, 20_000)) {
		ok(work.Store(s, 0, i+1))
		ok(s.Sync(r.ctx))
		equal("the word written before Sync", work.Load(0), i+1)
	}
	m := must(s.Mark())
	ok(s.Sync(r.ctx))
	done(m)
}

func anyPriorityWorks(r *rig) {
	for _, priority := range []int{math.MinInt, -1, 0, 1, math.MaxInt} {
		s := r.stream(pool.WithPriority(priority))
		ran := flag(s)
		ok(s.Close())
		require(ran.Load(), "a stream of priority %d did not run its work", priority)
	}
}

func takesCallersLock(r *rig) {
	var lock sync.Mutex
	s, work := r.stream(pool.WithLock(&lock)), r.work()
	ok(work.Store(s, 0, 1))
	lock.Lock()
	unlock := sync.OnceFunc(lock.Unlock)
	r.atEnd(unblocking, unlock)
	lazy := s.LazyMark()
	for range 100 {
		must(lazy.Query()) // it may want to send a marker, and must not wait for the lock
	}
	recorder := r.spawn(func() { r.stamp(s) })
	silent("a record returned", recorder)
	unlock()
	r.join(recorder)
	r.poll(lazy)
	equal("the word written before the mark", work.Load(0), 1)
}

func misuseIsAnError(r *rig) {
	s, e := r.stream(), r.event(0)
	for call, err := range map[string]error{
		"Call of nil": s.Call(nil), "Record on nil": e.Record(nil), "RecordOnce on nil": e.RecordOnce(nil),
		"Block of nil": e.Block(nil), "Export of a private event": errOf(e.Export()),
		"ImportEvent of nothing": errOf(r.device.ImportEvent(nil)), "ImportEvent of junk": errOf(r.device.ImportEvent([]byte("junk"))),
	} {
		require(err != nil, "%s gave no error", call)
		if errors.Is(err, errors.ErrUnsupported) {
			require(strings.Contains(err.Error(), r.device.Info().Name), "%s: %q does not name the device", call, err)
		}
	}
	ok(r.device.Err())
	r.wait(r.recorded(s, 0))
}

// One goroutine submits and then opens the gate, so a submission that waits for room hangs the case.
func takes256BehindGate(r *rig) {
	s, other, work := r.stream(), r.stream(), r.work()
	for _, submit := range []func(){
		func() { r.stamp(s) },
		func() { ok(work.Store(s, 0, 1)) },
		func() { r.hold(s).Open() },
		func() { flag(s) },
		func() { ok(s.Await(r.stamp(other))) },
	} {
		gates := []pool.Gate{r.hold(other), r.hold(s)}
		for range 256 {
			submit()
		}
		for _, gate := range gates {
			gate.Open()
		}
		ok(s.Sync(r.ctx))
	}
}

// fill sends count timed records from a goroutine, and returns when that has stalled or ended.
func (r *rig) fill(s *pool.Stream, count int) (result <-chan error, full bool) {
	e, ended := r.event(pool.Timing), make(chan error, 1)
	var sent atomic.Int64
	r.spawn(func() {
		var err error
		for err == nil && sent.Inc() <= int64(count) {
			err = e.Record(s)
		}
		ended <- err
	})
	for before := int64(0); before == 0 || before != sent.Load(); time.Sleep(5 * moment) {
		ok(r.ctx.Err())
		before = sent.Load()
	}
	return ended, len(ended) == 0
}

// fullStream returns a stream with a shut gate, and a submitter that waits for room.
func (r *rig) fullStream() (s *pool.Stream, gate pool.Gate, submitter <-chan error) {
	const most = 5000
	s = r.stream(pool.WithDepth(64))
	gate = r.hold(s)
	submitter, full := r.fill(s, most)
	if !full {
		ok(<-submitter)
		skipf("the queue took %d records without filling up", most)
	}
	return s, gate, submitter
}

func fullQueueWaitsForRoom(r *rig) {
	s, gate, submitter := r.fullStream()
	lazy := s.LazyMark()
	for range 100 {
		pending(lazy) // it has no room for a marker, and must not wait for any
	}
	is("a wait for a lazy mark", r.waitBriefly(lazy.Wait), context.DeadlineExceeded)
	gate.Open()
	ok(receive(r, submitter))
	r.poll(lazy)
}

func timedRecordsBehindGate(r *rig) {
	s := r.stream()
	gate := r.hold(s)
	events := times(r.size(1500, 40_000), func(int) pool.Event { return r.event(pool.Timing) })
	r.spawn(func() { time.Sleep(5 * moment); gate.Open() })
	for _, e := range events {
		ok(e.Record(s))
	}
	r.wait(events[len(events)-1])
	for i, e := range events[1:] {
		require(must(events[i].Elapsed(e)) >= 0, "record %d has an earlier stamp than the one before it", i+1)
	}
}
