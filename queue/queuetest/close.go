package queuetest

import (
	"errors"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/pool"
)

var closeCases = []testCase{
	{"close/stream-waits-for-its-work", goroutines, streamCloseWaits},
	{"close/stream-refuses-later-submissions", plain, closedStreamRefuses},
	{"close/stream-under-its-users", goroutines, func(r *rig) { closeUnderUsers(r, (*pool.Stream).Close) }},
	{"close/device-drains", ownStreams, deviceCloseDrains},
	{"close/device-refuses-later-calls", ownStreams, closedDeviceRefuses},
	{"close/device-fails-marks-behind-a-shut-gate", goroutines | ownStreams, deviceCloseForcesGate},
	{"close/device-fails-a-peers-wait", ownStreams, deviceCloseFailsPeer},
	{"close/device-drains-a-wait-for-a-peer", ownStreams, deviceCloseBehindPeer},
	{"close/device-ignores-a-peers-unrelated-gate", ownStreams, deviceCloseIgnoresGate},
	{"close/device-wakes-a-submitter", goroutines | ownStreams, deviceCloseWakesSubmitter},
	{"close/device-under-its-users", goroutines | ownStreams, func(r *rig) {
		closeUnderUsers(r, func(s *pool.Stream) error { return s.Device().Close() })
	}},
	{"close/device-with-dropped-events", ownStreams, droppedEvents},
}

var errsClosed = []error{pool.ErrClosed}

func streamCloseWaits(r *rig) {
	s, work := r.stream(), r.work()
	gate, m := r.held(s)
	ok(work.Store(s, 0, 1))
	closer := r.spawn(func() { ok(s.Close()) })
	silent("Close returned", closer)
	pending(m)
	gate.Open()
	r.join(closer)
	done(m)
	equal("the word written before Close", work.Load(0), 1)
}

func closedStreamRefuses(r *rig) {
	s, other := r.stream(), r.stream()
	e := r.recorded(s, 0)
	m := must(e.Mark())
	ok(s.Close())
	ok(s.Close())
	r.refuses(errsClosed, s, e)
	r.wait(e, m)
	gate, held := r.held(other)
	is("Await", s.Await(held), pool.ErrClosed)
	ok(e.Block(other))
	ok(e.Record(other))
	gate.Open()
	r.wait(e)
}

// Every mark that was handed out ends, as done or as closed, and stays so.
func closeUnderUsers(r *rig, closeIt func(*pool.Stream) error) {
	for round := range r.size(8, 2000) {
		if round > 0 && r.needs&ownStreams != 0 {
			r.configure(pool.Config{})
		}
		s, e := r.stream(), r.event(pool.Timing)
		r.together(4, func(user int) {
			if user == 0 {
				time.Sleep(time.Duration(round%4) * 100 * time.Microsecond)
				ok(closeIt(s))
				return
			}
			useUntilError(r, s, e, user, errsClosed)
		})
	}
}

// useUntilError submits in one of three ways, and checks that each mark has one lasting outcome.
func useUntilError(r *rig, s *pool.Stream, e pool.Event, way int, want []error) {
	for {
		m, err := s.LazyMark(), error(nil)
		switch way % 3 {
		case 0:
			m, err = s.Mark()
		case 1:
			err = errors.Join(e.Record(s), s.Call(func() {}))
		}
		if err != nil {
			is("a submission", err, want...)
			return
		}
		_, _ = m.Query() // races the end; the wait is checked
		if err := m.Wait(r.ctx); err != nil {
			r.fails(want, m)
			return
		}
		done(m)
		runtime.Gosched()
	}
}

func deviceCloseDrains(r *rig) {
	producer, consumer := r.stream(), r.stream()
	ok(producer.Call(func() { time.Sleep(pause) }))
	e := r.recorded(producer, 0)
	ok(e.Block(consumer))
	ran := flag(consumer)
	marks := []point{must(e.Mark()), must(consumer.Mark()), consumer.LazyMark(), producer.LazyMark()}
	results := afterFunc(consumer.LazyMark())
	ok(r.device.Close())
	require(ran.Load(), "Close returned before a call had run")
	done(marks...)
	ok(receive(r, results))
	equal("Signals", r.signals(), 0)
}

func closedDeviceRefuses(r *rig) {
	s, e := r.stream(), r.event(0)
	gate := r.hold(s)
	gate.Open()
	ok(r.device.Close())
	ok(r.device.Close())
	ok(s.Close())
	gate.Open()
	r.refuses(errsClosed, s, e)
	is("NewStream", errOf(r.device.NewStream()), pool.ErrClosed)
	is("NewEvent", errOf(r.device.NewEvent(0)), pool.ErrClosed)
}

func deviceCloseForcesGate(r *rig) {
	producer, consumer := r.stream(), r.stream()
	finished := r.finished(producer)
	gate, m := r.held(producer)
	ok(consumer.Await(m))
	ran := []interface{ Load() bool }{flag(producer), flag(consumer)}
	after, results, closed := must(consumer.Mark()), afterFunc(m), m.Done()
	waiter := r.spawn(func() { r.fails(errsClosed, after) })
	silent("the wait returned", waiter)

	ok(r.device.Close())
	gate.Open()
	r.join(waiter, closed)
	is("AfterFunc", receive(r, results), pool.ErrClosed)
	r.fails(errsClosed, m, after)
	done(finished)
	require(!ran[0].Load() && !ran[1].Load(), "a call behind a shut gate ran")
	equal("Signals", r.signals(), 0)
}

func deviceCloseFailsPeer(r *rig) {
	producer, consumer := r.stream(), must(r.peer().NewStream())
	_, m := r.held(producer)
	ok(consumer.Await(m))
	ran, after := flag(consumer), must(consumer.Mark())
	ok(r.device.Close())
	r.fails(errsClosed, after)
	require(!ran.Load(), "a call behind a failed mark ran")
}

func deviceCloseBehindPeer(r *rig) { drainsBehind(r, r.streamOn(r.peer())) }

func deviceCloseIgnoresGate(r *rig) {
	if r.driverQueues() && r.OpenPeer == nil {
		skipf("the peer's gate may stall this device, which the contract allows")
	}
	peer := r.peer()
	producer, unrelated := r.streamOn(peer), r.streamOn(peer)
	r.hold(unrelated)
	drainsBehind(r, producer)
}

func drainsBehind(r *rig, producer *pool.Stream) {
	consumer := r.stream()
	ok(producer.Call(func() { time.Sleep(pause) }))
	ok(consumer.Await(must(producer.Mark())))
	after := must(consumer.Mark())
	ok(r.device.Close())
	done(after)
}

func deviceCloseWakesSubmitter(r *rig) {
	_, _, submitter := r.fullStream()
	ok(r.device.Close())
	if err := receive(r, submitter); err != nil { // a slow one may have been taken for a sleeper, and finished
		is("the submission", err, pool.ErrClosed)
	}
}

// A finalizer that called the driver now would crash, or show in a stand-in's log.
func droppedEvents(r *rig) {
	s := r.stream()
	for i := range 100 {
		r.recorded(s, pool.Flags(i%2)*pool.Timing)
	}
	ok(r.device.Close())
	equal("Signals", r.signals(), 0)
	runtime.GC()
	runtime.GC()
}
