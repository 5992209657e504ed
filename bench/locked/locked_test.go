package locked

import (
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/cpu"
)

type device struct {
	*testing.T
	agent   *cpu.Agent
	signals *Signals
	created int
}

func newDevice(t *testing.T) *device {
	d := &device{T: t, agent: cpu.NewAgent()}
	d.signals = NewSignals(func(timed bool) (Signal, error) {
		d.created++
		return d.agent.NewSignal(1, timed)
	})
	return d
}

const depth = 8

func (d *device) stream() (s *Stream, call func(func())) {
	alarm := NewAlarm()
	q := d.agent.NewQueue(depth, cpu.Handlers{Run: func(fn func()) { fn() }, Interrupt: alarm.Ring, Fault: func(err error) { d.Error(err) }})
	d.Cleanup(func() { <-q.Stop() })
	s = NewStream(d.signals, q, alarm)
	return s, func(fn func()) {
		s.Dispatch(aql.Packet{Header: aql.AgentDispatch}, func(index uint64) { q.SetCall(index, fn) })
	}
}

func (d *device) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// The race detector, or the count, shows a wait that returned early or a signal that was reused too soon.
func TestWaitsOrderWorkAndSignalsAreReused(t *testing.T) {
	d := newDevice(t)
	a, onA := d.stream()
	b, onB := d.stream()
	ping, pong, count := &Event{}, &Event{Blocking: true}, 0
	for round := range 1000 {
		onA(func() { count++ })
		d.check(ping.Record(a))
		d.check(ping.Block(b))
		onB(func() { count++ })
		d.check(pong.Record(b))
		d.check(pong.Block(a))
		if round%10 == 0 {
			if pong.Wait(); count != 2*(round+1) || !ping.Query() {
				t.Fatalf("round %d: count %d", round, count)
			}
		}
	}
	if d.created > 100 {
		t.Errorf("%d signals were made for rings of %d", d.created, depth)
	}
}

func TestAGateHoldsATimedRecord(t *testing.T) {
	d := newDevice(t)
	s, call := d.stream()
	start, end := &Event{Timed: true}, &Event{Timed: true}
	d.check(start.Record(s))
	open, err := s.Hold()
	d.check(err)
	call(func() { time.Sleep(time.Millisecond) })
	d.check(end.Record(s))
	if _, err := start.Elapsed(end); end.Query() || err == nil {
		t.Error("an event behind a shut gate is done")
	}
	open()
	for range 10 * retireEvery {
		d.check(s.Sync())
	}
	if elapsed, err := start.Elapsed(end); err != nil || elapsed < time.Millisecond {
		t.Errorf("elapsed %v, %v", elapsed, err)
	}
}
