package pool

import "sync"

// A graphEvent is the one native event by which all graphs know an Event. Replays
// record it, and so does each plain record of the Event, for the graphs that wait on it.
// It stays until the device closes, since a graph may be replayed at any time.
type graphEvent struct {
	device *Device

	mu     sync.Mutex // puts the records of the native event in the order of the Event's
	signal *signal    // nil until a graph names it
	anchor *anchor    // set from an External record until the next plain one
}

// nameInGraph has node add a node with the event's native one to a graph.
func (e Event) nameInGraph(s *Stream, node func(*graphEvent) error) error {
	g, err := e.attachGraphEvent()
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.signal != nil {
		return node(g)
	}
	if g.signal, err = s.newNative(Need{Scope: ScopeSystem, Native: true, Timed: e.flags()&Timing != 0}); err != nil {
		return err
	}
	if err = g.catchUp(e); err == nil {
		err = node(g)
	}
	if err != nil && g.anchor == nil {
		g.device.signals.release(g.signal)
		g.signal = nil
	}
	return err
}

// newNative makes a signal with one reference. A pooled one would keep the state and the stamp of its last use.
func (s *Stream) newNative(need Need) (*signal, error) {
	if !s.guard.enter() {
		return nil, s.refusal()
	}
	defer s.guard.leave()
	return claimSignal(s.device.signals.create(s.queue.Plan(need).Signal))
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

// catchUp makes a new native event stand for a pending recording.
func (g *graphEvent) catchUp(e Event) error {
	latest, err := e.latest()
	if err != nil || latest.mark.captured() != nil {
		return err
	}
	if done, err := latest.mark.Query(); done || err != nil {
		return err
	}
	return g.device.onSideStream(func(side *Stream) error {
		if err := side.Await(latest.mark); err != nil {
			return err
		}
		return g.recordOn(side)
	})
}

// onSideStream lends a stream that will wait, and may fail, so that no other event can share it.
func (d *Device) onSideStream(use func(*Stream) error) error {
	side, err := d.NewStream(WithName("external events"))
	if err != nil {
		return err
	}
	defer func() { go side.Close() }()
	return use(side)
}

func (g *graphEvent) recordOn(s *Stream) error {
	return s.submitAside(Op{Signal: g.signal.Value.native}, 0)
}

// recorded returns the anchor of an External record. The caller holds mu.
func (g *graphEvent) recorded() *anchor {
	if g.anchor == nil {
		g.anchor = newAnchor(g.device, g.signal.Value.native, g.signal.Value.kind, g.signal)
		_ = g.device.adopt(graphAnchor{g.anchor}) // if the device has ended, a poll finds that out
	}
	return g.anchor
}

// follow passes a plain record on to the graphs, unless a later one has won.
func (e Event) follow(s *Stream, mark Mark) error {
	a := e.attached()
	if a == nil || mark.captured() != nil {
		return nil
	}
	g := a.graphs
	g.mu.Lock()
	defer g.mu.Unlock()
	if latest, err := e.latest(); err != nil || latest.mark != mark || g.signal == nil {
		return nil //nolint:nilerr // the record came before the release
	}
	if err := g.retireAnchor(); err != nil {
		return err
	}
	return g.recordOn(s)
}

// retireAnchor lets the waits on an External record keep to the replay that they
// began on, although the native event is about to be recorded again.
func (g *graphEvent) retireAnchor() error {
	a := g.anchor
	if a == nil {
		return nil
	}
	var heir Mark
	done, err := a.mark().current().Query()
	if !done && err == nil {
		err = g.device.onSideStream(func(side *Stream) error {
			if err := side.submitAside(Op{Waits: []Dependency{{Signal: a.native}}}, 0); err != nil {
				return err
			}
			heir = side.LazyMark()
			return side.Flush()
		})
	}
	if err != nil && !a.line.sealed() {
		return err
	}
	a.heir.Store(&heir)
	g.device.disown(graphAnchor{a})
	g.anchor = nil
	return nil
}

// A graphAnchor is an outsider, so that a close which has drained its replay lets its waiters know.
type graphAnchor struct{ *anchor }

func (a graphAnchor) fail(cause error) {
	_ = a.poll(0, waiting) // after a fault this asks no driver
	a.line.seal(cause)
}

func (graphAnchor) close() {}
