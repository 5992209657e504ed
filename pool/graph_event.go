package pool

import "sync"

// A graphEvent is the one native event by which all graphs know an Event. Replays
// record it, and so does each plain record of the Event, for the graphs that wait on it.
// Once a graph names it, it stays until the device closes: a replay may come at any time.
type graphEvent struct {
	device *Device

	// mu makes one step of recording the native event and publishing. It is taken after a user's stream's locks.
	mu     sync.Mutex
	signal *signal // nil while nodes is zero
	nodes  int     // that name it, or are being added
	anchor *anchor // of its External records
}

// addNode sends an External op of the event's native one into a capture.
func (e Event) addNode(s *Stream, capture uint64, waits bool) (*graphEvent, error) {
	g, err := e.attachGraphEvent()
	if err == nil {
		err = g.join(e, s, waits)
	}
	if err != nil {
		return nil, err
	}
	op := Op{Signal: g.signal.Value.native, External: true, Timed: e.flags()&Timing != 0}
	if waits {
		op = externalWait(g.signal.Value.native)
	}
	if err = s.submitAside(op, capture); err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.leave()
	}
	return g, err
}

// attachGraphEvent sends the event's plain records through its graphEvent. Those
// that looked too early either show to catchUp, or fail their swap and look again.
func (e Event) attachGraphEvent() (*graphEvent, error) {
	d := e.slot.Value.device
	d.attachMu.Lock()
	defer d.attachMu.Unlock()
	if !e.live() {
		return nil, ErrReleased
	}
	if a := e.attached(); a != nil {
		return a.graphs, nil
	}
	g := &graphEvent{device: d}
	e.slot.Value.attachment.Store(&attachment{generation: e.generation(), graphs: g})
	return g, nil
}

// join counts a node, and makes the native event for the first.
func (g *graphEvent) join(e Event, s *Stream, waits bool) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.nodes++; g.nodes > 1 {
		return nil
	}
	timed := e.flags()&Timing != 0
	if g.signal, err = s.newNative(Need{Scope: ScopeSystem, Native: true, Timed: timed}); err == nil {
		err = g.catchUp(e, timed && !waits)
	}
	if err != nil {
		g.leave()
	}
	return err
}

func (g *graphEvent) leave() {
	if g.nodes--; g.nodes == 0 {
		g.device.signals.release(g.signal)
		g.signal = nil
	}
}

// newNative makes a signal with one reference. A pooled one would keep the state and the stamp of its last use.
func (s *Stream) newNative(need Need) (*signal, error) {
	if !s.guard.enter() {
		return nil, s.refusal()
	}
	defer s.guard.leave()
	return claimSignal(s.device.signals.create(s.queue.Plan(need).Signal))
}

// catchUp makes the native event stand for the recording that its Event has. It does so for a finished
// one too, since a driver may drop a wait on an event that was never recorded, unless the stamp would pass for a replay's.
func (g *graphEvent) catchUp(e Event, stampMatters bool) error {
	latest, err := e.republish()
	if latest.captured() != nil {
		latest = Mark{}
	}
	done := false
	if err == nil {
		done, err = latest.Query()
	}
	if err != nil || done && stampMatters {
		return err
	}
	return g.device.onSideStream(func(side *Stream) error {
		if err := side.Await(latest); err != nil {
			return err
		}
		return side.submitAside(Op{Signal: g.signal.Value.native}, 0)
	})
}

// onSideStream lends a stream that may wait and fail, so that no other event can share it.
func (d *Device) onSideStream(use func(*Stream) error) error {
	side, err := d.NewStream(WithName("external events"))
	if err != nil {
		return err
	}
	side.untraced = true // a hook would run under the graph event's lock
	defer func() { go side.Close() }()
	return use(side)
}

// publishExternal makes the native event the latest recording. The caller holds mu.
func (g *graphEvent) publishExternal(e Event) (Mark, error) {
	if g.anchor == nil {
		g.anchor = newAnchor(g.device, g.signal.Value.native, g.signal.Value.kind, g.signal)
		_ = g.device.adopt(graphAnchor{g.anchor}) // if the device has ended, a poll finds that out
	}
	g.signal.Value.refs.Inc()
	return g.anchor.mark(), e.publish(g.anchor.mark(), g.signal, false, nil)
}

// publish is [Event.publish] for a plain record on s, which graphs know of before it shows.
func (g *graphEvent) publish(e Event, s *Stream, mark Mark, stamp *signal, once bool) error {
	s.holdQueue()
	defer s.dropLocks()
	g.mu.Lock()
	defer g.mu.Unlock()
	if loses := !e.live() || once && e.Recorded(); g.signal != nil && !loses {
		g.spareWaiters(e)
		record := aside(Op{Signal: g.signal.Value.native}, 0)
		record.held = true
		if _, err := s.submit(&record); err != nil {
			g.device.signals.release(stamp)
			return err
		}
	}
	return e.publish(mark, stamp, once, nil)
}

// spareWaiters moves the waits on a replay off the native event, which is about to be recorded again.
func (g *graphEvent) spareWaiters(e Event) {
	a := g.anchor
	if a == nil || !a.line.pending(a.waitedFor.Load()) {
		return
	}
	if _ = a.poll(0, querying); !a.line.pending(a.waitedFor.Load()) {
		return
	}
	g.anchor = nil
	if latest, _ := e.latest(); latest.mark == a.mark() {
		_, _ = g.publishExternal(e) // only a release fails it
	}
	graphAnchor{a}.retire()
}

// A graphAnchor is an outsider, so that a close which has drained its replay lets its waiters know.
type graphAnchor struct{ *anchor }

// retire gives the anchor an heir: a marker behind a wait for the native event as it is now.
func (a graphAnchor) retire() {
	d := a.line.device
	var heir Mark
	if err := d.onSideStream(func(side *Stream) error {
		if err := side.submitAside(Op{Waits: []Dependency{{Signal: a.native}}}, 0); err != nil {
			return err
		}
		heir = side.LazyMark()
		return side.Flush()
	}); err != nil {
		heir = failedTimeline(nil, err).mark(1, 0)
	}
	a.heir.Store(&heir)
	heir.AfterFunc(func(err error) {
		if err != nil {
			a.line.seal(err)
		}
		_ = a.poll(0, querying)
		d.disown(a)
	})
}

func (a graphAnchor) fail(cause error) {
	_ = a.poll(0, querying) // after a fault this asks no driver
	a.line.seal(cause)
}

func (graphAnchor) close() {}
