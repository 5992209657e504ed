package queuetest

import (
	"errors"
	"time"

	"github.com/tidemark/tidemark/pool"
)

var faultCases = []testCase{
	{"fault/first-one-sticks", plain, firstFaultSticks},
	{"fault/pending-marks-fail-and-done-ones-stay", plain, faultFailsPendingMarks},
	{"fault/later-submissions-fail", plain, faultRefusesSubmissions},
	{"fault/wakes-every-waiter", goroutines, faultWakesWaiters},
	{"fault/wakes-a-submitter", goroutines | ownStreams, faultWakesSubmitter},
	{"fault/call-not-started-never-runs", plain, faultDropsCalls},
	{"fault/close-does-not-wait", ownStreams, closeAfterFault},
	{"fault/passes-to-a-peer-device", plain, func(r *rig) { faultPassesOn(r, r.stream(), r.peer()) }},
	{"fault/passes-from-a-peer-device", plain, func(r *rig) { faultPassesOn(r, r.streamOn(r.peer()), r.device) }},
	{"fault/mark-has-one-outcome", goroutines, faultRacesCompletion},
}

var (
	errCause = errors.New("queuetest: a planted fault")
	errsLost = []error{pool.ErrDeviceLost, errCause}
)

func firstFaultSticks(r *rig) {
	other := r.streamOn(r.another())
	ok(r.device.Err())
	second := errors.New("queuetest: a second fault")
	r.device.Fail(errCause)
	r.device.Fail(second)
	is("Err", r.device.Err(), errsLost...)
	require(!errors.Is(r.device.Err(), second), "a second fault changed the error")
	r.finished(other)
}

func faultFailsPendingMarks(r *rig) {
	s, other := r.stream(), r.stream()
	finished := r.recorded(s, 0)
	r.wait(finished)
	gate, m := r.held(s)
	_, elsewhere := r.held(other)
	points := []point{m, elsewhere, r.recorded(s, 0), r.recorded(s, pool.Timing), s.LazyMark()}
	r.device.Fail(errCause)
	r.fails(errsLost, points...)

	gate.Open() // the work may now run, and changes nothing
	time.Sleep(moment)
	r.fails(errsLost, points...)
	r.wait(finished, must(finished.Mark()))
	is("a wait with an expired context", m.Wait(expired()), errsLost...)
	is("AfterFunc", receive(r, afterFunc(m)), errsLost...)
	receive(r, m.Done())
	ok(finished.Release())
}

func faultRefusesSubmissions(r *rig) {
	s, other, e := r.stream(), r.stream(), r.event(0)
	r.finished(s)
	_, m := r.held(other)
	r.device.Fail(errCause)
	r.refuses(errsLost, s, e)
	is("Await", s.Await(m), errsLost...)
	is("Sync", s.Sync(r.ctx), errsLost...)
	is("NewStream", errOf(r.device.NewStream()), errsLost...)
}

func faultWakesWaiters(r *rig) {
	atBest("time from the fault to its last waiter", 100*time.Millisecond, func() time.Duration {
		r.configure(pool.Config{})
		s := r.stream()
		gate, m := r.held(s)
		defer gate.Open()
		results := afterFunc(m)
		waiters := []<-chan struct{}{
			m.Done(),
			r.spawn(func() { is("Sync", s.Sync(r.ctx), errsLost...) }),
			r.spawn(func() { r.until(func() bool { return errOf(m.Query()) != nil }) }),
		}
		for name, wait := range everyWait {
			waiters = append(waiters, r.spawn(func() { is(name, wait(r.ctx, m), errsLost...) }))
		}
		silent("the function ran", results)
		began := time.Now()
		r.device.Fail(errCause)
		r.join(waiters...)
		is("AfterFunc", receive(r, results), errsLost...)
		return time.Since(began)
	})
}

func faultWakesSubmitter(r *rig) {
	_, _, submitter := r.fullStream()
	r.device.Fail(errCause)
	if err := receive(r, submitter); err != nil { // a slow one may have been taken for a sleeper, and finished
		is("the submission", err, errsLost...)
	}
}

func faultDropsCalls(r *rig) {
	s := r.stream()
	gate := r.hold(s)
	ran := flag(s)
	r.device.Fail(errCause)
	gate.Open()
	time.Sleep(moment)
	r.closed(s.Close())
	require(!ran.Load(), "a call ran after the fault")
}

func closeAfterFault(r *rig) {
	gated, busy := r.stream(), r.stream()
	stuck, _ := r.latch()
	started, start := r.latch()
	ok(busy.Call(func() { start(); <-stuck }))
	receive(r, started)
	_, m := r.held(gated)
	r.device.Fail(errCause)
	r.closed(gated.Close())
	r.closed(r.device.Close())
	r.fails(errsLost, m)
}

// The failure reaches streams that wait for the mark, directly or not, and no others.
func faultPassesOn(r *rig, producer *pool.Stream, waiting *pool.Device) {
	direct, indirect, late, bystander := r.streamOn(waiting), r.streamOn(waiting), r.streamOn(waiting), r.streamOn(waiting)
	earlyGate, earlier := r.held(direct)
	gate, m := r.held(producer)
	ok(direct.Await(m))
	first := must(direct.Mark())
	ok(indirect.Await(first))
	ran := []interface{ Load() bool }{flag(direct), flag(indirect)}
	second := must(indirect.Mark())

	producer.Device().Fail(errCause)
	gate.Open()
	earlyGate.Open()
	r.fails(errsLost, second, first)
	r.wait(earlier)
	require(!ran[0].Load() && !ran[1].Load(), "a call behind a failed mark ran")

	if err := late.Await(m); err != nil {
		is("Await of a failed mark", err, errsLost...)
	}
	r.fails(errsLost, late.LazyMark())
	ok(waiting.Err())
	r.finished(bystander)
}

func faultRacesCompletion(r *rig) {
	for round := range r.size(8, 2000) {
		r.configure(pool.Config{})
		s, e := r.stream(), r.event(pool.Timing)
		r.together(4, func(user int) {
			if user > 0 {
				useUntilError(r, s, e, user, errsLost)
				return
			}
			time.Sleep(time.Duration(round%4) * 100 * time.Microsecond)
			r.device.Fail(errCause)
		})
		r.closed(s.Close())
	}
}
