package proof

import (
	"context"
	"errors"
	"slices"

	"pgregory.net/rapid"

	"github.com/tidemark/tidemark/pool"
)

// Each exported method of program is an action that rapid may pick.

func pick[T any](t *rapid.T, what string, list []T) T {
	if len(list) == 0 {
		t.Skip("there is no " + what)
	}
	return list[len(list)-1-rapid.IntRange(0, len(list)-1).Draw(t, what)] // rapid favours small numbers, so the newest
}

// rarely keeps programs from spending their time on streams that have ended.
func rarely(t *rapid.T) bool { return rapid.IntRange(0, 3).Draw(t, "chance") == 2 }

var scopes = rapid.SampledFrom([]pool.Flags{0, pool.ReleaseToDevice, pool.NoFence})

// withRoom picks a stream where a step cannot wait for a gate.
func (p *program) withRoom(t *rapid.T, name string, size int) (*stream, *step) {
	streams := p.streams
	if !rarely(t) {
		streams = slices.DeleteFunc(slices.Clone(streams), func(s *stream) bool { return s.last().fate == fails })
	}
	s := pick(t, "stream", streams)
	if s.endedBy == nil && s.room() < size {
		t.Skip("the ring may be full")
	}
	return s, &step{name: name, size: size}
}

func (p *program) Mark(t *rapid.T) {
	s, next := p.withRoom(t, "Mark", 1)
	mark, err := s.Mark(scopes.Draw(t, "scope"))
	if p.submitted(t, s, next, err); err == nil {
		p.addPoint(t, next, mark)
	}
}

func (p *program) LazyMark(t *rapid.T) {
	s, next := p.withRoom(t, "LazyMark", 1)
	p.addPoint(t, p.add(s.lane, next), s.LazyMark())
}

func (p *program) Flush(t *rapid.T) {
	s, next := p.withRoom(t, "Flush", 0)
	p.submitted(t, s, next, s.Flush())
}

func (p *program) Hold(t *rapid.T) {
	s, next := p.withRoom(t, "Hold", 1)
	g, err := s.Hold()
	next.shut = err == nil
	p.gates = append(p.gates, &gate{g, p.submitted(t, s, next, err)})
}

// Open picks among the shut gates; finish opens the others again.
func (p *program) Open(t *rapid.T) {
	p.open(pick(t, "gate", slices.DeleteFunc(slices.Clone(p.gates), func(g *gate) bool { return !g.shut })))
}

func (p *program) open(g *gate) {
	g.shut = false
	p.update()
	g.Open()
}

func (p *program) Call(t *rapid.T) {
	s, next := p.withRoom(t, "Call", 2)
	c := &call{step: next}
	p.submitted(t, s, next, s.Call(func() { c.tick.Store(p.clock.Inc()); c.runs.Inc() }))
	p.calls = append(p.calls, c)
}

func (p *program) Await(t *rapid.T) {
	count := rapid.SampledFrom([]int{1, 2, 3, 7}).Draw(t, "marks")
	s, next := p.withRoom(t, "Await", 2*count)
	var marks []pool.Mark
	for range count {
		at := pick(t, "mark", p.points)
		marks, next.awaits = append(marks, at.mark), append(next.awaits, at.step)
	}
	p.submitted(t, s, next, s.Await(marks...))
}

func (p *program) Query(t *rapid.T) { p.query(t, pick(t, "mark", p.points)) }

func (p *program) Wait(t *rapid.T) {
	at := pick(t, "mark", p.points)
	p.await(t, at, at.mark.Wait)
}

func (p *program) WaitAny(t *rapid.T) {
	points := []*point{pick(t, "mark", p.points), pick(t, "mark", p.points)}
	if !slices.ContainsFunc(points, func(at *point) bool { return at.fate == finishes || at.fate == fails }) {
		t.Skip("neither need end")
	}
	var index int
	err := patiently(func(ctx context.Context) (err error) {
		index, err = pool.WaitAny(ctx, points[0].mark, points[1].mark)
		return err
	})
	if index < 0 {
		t.Fatal(err)
	}
	p.observe(t, points[index], err == nil, err)
}

func (p *program) AfterFunc(t *rapid.T) {
	w := &watch{pick(t, "mark", p.points), make(chan error, 2)}
	w.mark.AfterFunc(func(err error) { w.results <- err })
	p.watches = append(p.watches, w)
}

func (p *program) NewEvent(t *rapid.T) {
	e := &event{device: rapid.IntRange(-1, 1).Draw(t, "device"), timed: rapid.Bool().Draw(t, "timed")}
	flags := scopes.Draw(t, "scope")
	if e.timed {
		flags |= pool.Timing
	}
	switch {
	case e.device < 0:
		e.Event = must(pool.NewEvent(flags))
	case p.devices[e.device].closed:
		t.Skip("the device is closed")
	default:
		e.Event = must(p.devices[e.device].NewEvent(flags))
	}
	p.events = append(p.events, e)
}

func expect(t *rapid.T, call string, err, want error) {
	if !errors.Is(err, want) {
		t.Fatalf("%s gave %v, want %v", call, err, want)
	}
}

func (p *program) Record(t *rapid.T) {
	e := pick(t, "event", p.events)
	s, next := p.withRoom(t, "Record", 2)
	once := rapid.Bool().Draw(t, "once")
	record := func() error { return e.Record(s.Stream) }
	if once {
		record = func() error { return e.RecordOnce(s.Stream) }
	}
	switch err := record(); {
	case e.released:
		expect(t, "Record", err, pool.ErrReleased)
	case e.device >= 0 && e.device != s.device && !s.last().explains(err):
		expect(t, "Record", err, pool.ErrWrongDevice)
	case once && e.recording != nil:
		expect(t, "RecordOnce", err, nil)
	default:
		if p.submitted(t, s, next, err); err == nil {
			e.recording = p.addPoint(t, next, must(e.Mark()))
		}
		if e.Device() == s.Device() {
			e.device = s.device // a refused record may or may not bind
		}
	}
}

func (p *program) Block(t *rapid.T) {
	e := pick(t, "event", p.events)
	s, next := p.withRoom(t, "Block", 2)
	if e.released {
		expect(t, "Block", e.Block(s.Stream), pool.ErrReleased)
		return
	}
	if e.recording != nil {
		next.awaits = []*step{e.recording.step}
	}
	p.submitted(t, s, next, e.Block(s.Stream))
}

func (p *program) WaitForEvent(t *rapid.T) {
	switch e := pick(t, "event", p.events); {
	case e.released:
		expect(t, "Wait", patiently(e.Wait), pool.ErrReleased)
	case e.recording == nil:
		expect(t, "Wait", patiently(e.Wait), nil)
	case must(e.Mark()) != e.recording.mark:
		t.Fatalf("the event's mark is %v, want %v", must(e.Mark()), e.recording.mark)
	default:
		p.await(t, e.recording, e.Wait)
	}
}

func (p *program) Elapsed(t *rapid.T) {
	start, end := pick(t, "event", p.events), pick(t, "event", p.events)
	elapsed, err := start.Elapsed(end.Event)
	switch {
	case start.released || end.released:
		expect(t, "Elapsed", err, pool.ErrReleased)
	case start.device != end.device && min(start.device, end.device) >= 0:
		expect(t, "Elapsed", err, pool.ErrWrongDevice)
	case !start.timed || !end.timed:
		expect(t, "Elapsed", err, pool.ErrNoTiming)
	case start.recording == nil || end.recording == nil:
		expect(t, "Elapsed", err, pool.ErrNotRecorded)
	case err == nil:
		p.observe(t, start.recording, true, nil)
		p.observe(t, end.recording, true, nil)
		if elapsed < 0 && ancestors(end.recording.step)[start.recording.step] {
			t.Fatalf("%v is %v before %v, for which it waited", end.recording.step, -elapsed, start.recording.step)
		}
	case start.recording.settled && end.recording.settled && start.recording.err == nil && end.recording.err == nil && !p.devices[start.device].failed:
		t.Fatalf("Elapsed of two finished events gave %v", err)
	}
}

func (p *program) Release(t *rapid.T) {
	if e := pick(t, "event", p.events); e.released {
		expect(t, "Release", e.Release(), pool.ErrReleased)
	} else if rapid.Bool().Draw(t, "release") {
		check(e.Release())
		e.released = true
	}
}

func (p *program) streamsOf(device int) []*stream {
	return slices.DeleteFunc(slices.Clone(p.streams), func(s *stream) bool { return s.device != device })
}

func (p *program) NewStream(t *rapid.T) {
	device := rapid.IntRange(0, 1).Draw(t, "device")
	working := slices.DeleteFunc(p.streamsOf(device), func(s *stream) bool { return s.last().fate == fails })
	if d := p.devices[device]; d.failed || d.closed || len(working) >= 3 {
		t.Skip("the device needs no stream")
	}
	p.addStream(t, device)
}

// End does one of the three things that end streams.
func (p *program) End(t *rapid.T) {
	if !rarely(t) {
		return
	}
	s := pick(t, "stream", p.streams)
	d := p.devices[s.device]
	switch rapid.SampledFrom([]string{"stream", "fault", "stream", "device"}).Draw(t, "end") {
	case "stream":
		if !s.last().drains {
			t.Skip("Close would wait for a gate")
		}
		check(s.Close())
		p.end(t, pool.ErrClosed, true, s)
	case "fault":
		if d.Fail(d.fault); !d.closed {
			d.failed = true
			p.end(t, d.fault, false, p.streamsOf(s.device)...)
		}
	case "device":
		p.closeDevice(t, s.device)
	}
}

func (p *program) closeDevice(t *rapid.T, device int) {
	streams := p.streamsOf(device)
	gated := slices.ContainsFunc(streams, func(s *stream) bool { return !s.last().drains })
	check(p.devices[device].Close())
	p.devices[device].closed = true
	p.end(t, pool.ErrClosed, !gated, streams...)
}
