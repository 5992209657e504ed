package queue

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// The driver puts a thread to sleep only on an event made for that, and
// nothing can wake it early. So a queue that sleeps sets an alarm: a side
// stream waits for the marker and records such an event, on which a goroutine
// of the alarm's sleeps. Markers pay nothing for this, and the queue itself
// sleeps in Go, where Wake reaches it.

const (
	// cudaPoll is the period of a queue that has no alarm.
	cudaPoll = time.Millisecond
	// cudaLateAlarm is the period of one that has. The driver may have put the
	// side stream in a hardware queue behind other work.
	cudaLateAlarm = 20 * time.Millisecond
)

type cudaAlarm struct {
	stream cuda.Stream
	event  cuda.Event
	listen func() // bound once, so that starting it does not allocate

	// Guarded by cudaAlarms.mu.
	owner *cudaQueue // nil while the alarm is free
	seq   uint64
}

type cudaAlarms struct {
	queues    atomic.Int64 // open ones
	growing   sync.Mutex   // held while an alarm is made
	listeners sync.WaitGroup

	mu  sync.Mutex
	all []*cudaAlarm // written under both locks
}

// grow makes an alarm for a new queue. There is one to spare, for a queue
// whose alarm is set for a later marker than a new waiter wants.
func (alarms *cudaAlarms) grow(a *cudaAdapter) (err error) {
	alarms.growing.Lock()
	defer alarms.growing.Unlock()
	for len(alarms.all) < min(int(alarms.queues.Load())+2, a.profile.maxAlarms) {
		alarm := new(cudaAlarm)
		if alarm.event, err = a.NewEvent(a.profile.alarm); err != nil {
			return err
		}
		if alarm.stream, err = a.newSideStream(); err != nil {
			return errors.Join(err, a.DestroyEvent(alarm.event))
		}
		alarm.listen = func() { a.listen(alarm) }
		alarms.mu.Lock()
		alarms.all = append(alarms.all, alarm)
		alarms.mu.Unlock()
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

func (alarms *cudaAlarms) free(alarm *cudaAlarm) (owner *cudaQueue) {
	alarms.mu.Lock()
	defer alarms.mu.Unlock()
	owner, alarm.owner = alarm.owner, nil
	return owner
}

// destroyFree leaves the alarms that have yet to ring: a thread sleeps on their events.
func (alarms *cudaAlarms) destroyFree(a *cudaAdapter) (err error) {
	alarms.mu.Lock()
	defer alarms.mu.Unlock()
	for _, alarm := range alarms.all {
		if alarm.owner == nil {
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
	q := a.alarms.free(alarm)
	if err != nil {
		q.sleeper.failure.Store(cudaError(err))
	}
	q.Wake()
}

type cudaSleeper struct {
	woken   chan struct{}
	timer   *time.Timer
	failure atomic.Error // of an alarm
}

func (s *cudaSleeper) prepare() {
	s.woken, s.timer = make(chan struct{}, 1), time.NewTimer(time.Hour)
	s.timer.Stop()
}

func (q *cudaQueue) Sleep(until pool.Dependency) error {
	period, err := q.setAlarm(until)
	if err != nil {
		return cudaError(err)
	}
	q.sleeper.timer.Reset(period)
	select {
	case <-q.sleeper.woken:
		q.sleeper.timer.Stop()
	case <-q.sleeper.timer.C:
	}
	return q.sleeper.failure.Load()
}

// setAlarm returns how long the queue may sleep without looking.
func (q *cudaQueue) setAlarm(until pool.Dependency) (time.Duration, error) {
	a, seq := q.adapter, until.Count
	if event, ok := until.Signal.(*cudaEvent); ok {
		seq = event.seq.Load()
	}
	alarm, covered := a.alarms.claim(q, seq)
	switch {
	case covered:
		return cudaLateAlarm, nil
	case alarm == nil:
		return cudaPoll, nil
	}
	err := a.await(alarm.stream, false, until)
	if err == nil {
		err = a.Record(alarm.event, alarm.stream)
	}
	if err != nil {
		a.alarms.free(alarm)
		if cuda.CodeOf(err) == cuda.ErrCaptureIsolation { // HIP, while q is captured
			return cudaPoll, nil
		}
		return 0, err
	}
	a.alarms.listeners.Add(1)
	go alarm.listen()
	return cudaLateAlarm, nil
}

func (q *cudaQueue) Wake() {
	select {
	case q.sleeper.woken <- struct{}{}:
	default:
	}
}
