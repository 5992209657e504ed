package pool

import "sync"

// A graphEvent is the one native event by which all graphs know an Event. Replays
// record it, and so does each plain record of the Event, for the graphs that wait on it.
// Once a graph names it, it stays until the device closes: a replay may come at any time.
type graphEvent struct {
	device *Device

	mu     sync.Mutex // never held around a submission to a user's stream
	signal *signal    // nil while nodes is zero
	nodes  int        // that name it, or are being added
	anchor *anchor    // of its External records
}

// addNode has add put a node with the event's native one into a graph.
func (e Event) addNode(s *Stream, waits bool, add func(*graphEvent) error) error {
	g, err := e.attachGraphEvent()
	if err == nil {
		err = g.join(e, s, waits)
	}
	if err != nil {
		return err
	}
	if err = add(g); err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.leave()
	}
	return err
}

// attachGraphEvent comes before a look at the latest recording, and a record looks
// for the attachment after it has published. So one of the two sees the other.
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
	if g.signal, err = s.newNative(Need{Scope: ScopeSystem, Native: true, Timed: e.flags()&Timing != 0}); err == nil {
		err = g.catchUp(e, waits)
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

// catchUp makes a new native event stand for the recording that its Event has. Before
// a wait it is recorded in any case, since a driver may drop a wait on one that never was.
func (g *graphEvent) catchUp(e Event, waits bool) error {
	latest, err := e.latest()
	if latest.mark.captured() != nil {
		latest.mark = Mark{}
	}
	done := false
	if err == nil {
		done, err = latest.mark.Query()
	}
	if err != nil || done && !waits {
		return err
	}
	return g.device.onSideStream(func(side *Stream) error {
		if err := side.Await(latest.mark); err != nil {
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
	defer func() { go side.Close() }()
	return use(side)
}

// recorded follows an External record, and returns its mark with a reference to its stamp.
func (g *graphEvent) recorded() (Mark, *signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.anchor == nil {
		g.anchor = newAnchor(g.device, g.signal.Value.native, g.signal.Value.kind, g.signal)
		_ = g.device.adopt(graphAnchor{g.anchor}) // if the device has ended, a poll finds that out
	}
	return g.anchor.mark(), g.device.signals.retain(g.signal.Index())
}

// follow passes a plain record on to the graphs.
func (e Event) follow(s *Stream) error {
	a := e.attached()
	if a == nil {
		return nil
	}
	sig := a.graphs.beforeRecord()
	if sig == nil {
		return nil
	}
	defer s.device.signals.release(sig)
	return s.submitAside(Op{Signal: sig.Value.native}, 0)
}

// beforeRecord returns a reference to the native event, if there is one, after
// moving the waits that are under way on a replay off it.
func (g *graphEvent) beforeRecord() *signal {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.signal == nil {
		return nil
	}
	if a := g.anchor; a != nil && a.line.pending(a.waitedFor.Load()) {
		g.anchor = nil
		graphAnchor{a}.retire()
	}
	return g.device.signals.retain(g.signal.Index())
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
