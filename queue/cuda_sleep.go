package queue

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/internal/pace"
	"github.com/tidemark/tidemark/pool"
)

// The driver puts a thread to sleep only on an event made for that, and
// nothing can wake it early. So a queue that sleeps sets an alarm: a side
// stream waits for the marker and records such an event, on which a goroutine
// of the alarm's sleeps. Markers pay nothing for this, and the queue itself
// sleeps in Go, where Wake reaches it.

const (
	// cudaMaxAlarms is small because an alarm that is set blocks one of the
	// context's hardware queues, of which CUDA has eight.
	cudaMaxAlarms = 2
	// cudaPoll is the shortest pause of a queue that gets no alarm.
	cudaPoll = time.Millisecond
	// cudaRingTime is how long the close of a lost device waits for its alarms.
	cudaRingTime = 200 * time.Millisecond
)

type cudaAlarm struct {
	stream cuda.Stream
	event  cuda.Event
	listen func() // bound once, so that starting it does not allocate

	// Guarded by cudaAlarms.mu.
	owner  *cudaQueue // nil while the alarm is free
	seq    uint64
	failed bool // its stream may have been left waiting
}

type cudaAlarms struct {
	all       []*cudaAlarm // fixed by prepare
	mu        sync.Mutex
	listeners sync.WaitGroup
}

func (alarms *cudaAlarms) prepare(a *cudaAdapter) (err error) {
	for a.profile.alarm != 0 && len(alarms.all) < cudaMaxAlarms {
		alarm := new(cudaAlarm)
		alarm.listen = func() { a.listen(alarm) }
		alarms.all = append(alarms.all, alarm)
		if alarm.event, err = a.NewEvent(a.profile.alarm); err != nil {
			return err
		}
		if alarm.stream, err = a.newSideStream(); err != nil {
			return err
		}
	}
	return nil
}

// claim returns a free alarm, unless one will wake q by seq anyway.
func (alarms *cudaAlarms) claim(q *cudaQueue, seq uint64) (free *cudaAlarm, covered bool) {
	alarms.mu.Lock()
	defer alarms.mu.Unlock()
	for _, alarm := range alarms.all {
		if alarm.owner == q && alarm.seq <= seq {
			return nil, true
		}
		if alarm.owner == nil && free == nil {
			free = alarm
		}
	}
	if free != nil {
		free.owner, free.seq = q, seq
	}
	return free, false
}

func (alarms *cudaAlarms) free(alarm *cudaAlarm, err error) (owner *cudaQueue) {
	alarms.mu.Lock()
	defer alarms.mu.Unlock()
	owner, alarm.owner, alarm.failed = alarm.owner, nil, err != nil
	return owner
}

// ringSoon reports whether every listener ends in a moment. An alarm may stand behind a stranger's gate.
func (alarms *cudaAlarms) ringSoon() bool { return returnsWithin(cudaRingTime, alarms.listeners.Wait) }

// destroyFree leaves the alarms that have yet to ring: a thread sleeps on their events, or HIP's destroy would wait.
func (alarms *cudaAlarms) destroyFree(a *cudaAdapter, working bool) (err error) {
	alarms.mu.Lock()
	defer alarms.mu.Unlock()
	for _, alarm := range alarms.all {
		if alarm.owner == nil && (!alarm.failed || !working) {
			err = errors.Join(err, a.destroy(alarm.stream, alarm.event))
		}
	}
	return err
}

func (a *cudaAdapter) listen(alarm *cudaAlarm) {
	defer a.alarms.listeners.Done()
	mode, err := a.Relax()
	if err == nil {
		err = a.SynchronizeEvent(alarm.event)
		err = cmp.Or(a.Restore(mode), err)
	}
	q := a.alarms.free(alarm, err)
	if err != nil {
		q.sleeper.failure.Store(cudaError(err))
	}
	q.Wake()
}

type cudaSleeper struct {
	woken   chan struct{}
	timer   *time.Timer
	failure atomic.Error // of an alarm
	seq     uint64       // what the last Sleep was for
	began   time.Time    // when the first Sleep for that began
}

// Sleep sets no timer beside an alarm. Should the driver queue the side stream
// behind other work, the device's periodic look at its streams ends the wait.
func (q *cudaQueue) Sleep(until pool.Dependency) error {
	if until.Seq != q.sleeper.seq {
		q.sleeper.seq, q.sleeper.began = until.Seq, time.Now()
	}
	set, err := q.setAlarm(until)
	if err != nil {
		return cudaError(err)
	}
	if q.sleeper.timer == nil {
		q.sleeper.timer = time.NewTimer(time.Hour)
		q.sleeper.timer.Stop()
	}
	if !set {
		q.sleeper.timer.Reset(pace.Pause(cudaPoll, time.Since(q.sleeper.began)))
		defer q.sleeper.timer.Stop()
	}
	select {
	case <-q.sleeper.woken:
	case <-q.sleeper.timer.C:
	}
	return q.sleeper.failure.Load()
}

func (q *cudaQueue) setAlarm(until pool.Dependency) (set bool, err error) {
	a := q.adapter
	alarm, covered := a.alarms.claim(q, until.Seq)
	if alarm == nil {
		return covered, nil
	}
	err = a.await(alarm.stream, until, false)
	if err == nil {
		err = a.Record(alarm.event, alarm.stream)
	}
	if err != nil {
		a.alarms.free(alarm, err)
		if cuda.CodeOf(err) == cuda.ErrCaptureIsolation { // HIP, while q is captured
			return false, nil
		}
		return false, err
	}
	a.alarms.listeners.Add(1)
	go alarm.listen()
	return true, nil
}

func (q *cudaQueue) Wake() {
	select {
	case q.sleeper.woken <- struct{}{}:
	default:
	}
}
