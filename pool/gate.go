package pool

import (
	"cmp"
	"fmt"
	"slices"

	"go.uber.org/atomic"
)

// A Gate holds up a stream's later work until it is opened.
type Gate struct{ gate *gate }

// Open lets the stream go on. Opening twice, or opening the zero Gate, does nothing.
func (g Gate) Open() {
	if g.gate != nil {
		g.gate.open()
	}
}

type gateRole uint8

const (
	userGate  gateRole = iota
	relayGate          // opened when a mark is done
	callGate           // opened when a host call returns, or is dropped
	workGate           // completed by the hardware, and never forced
)

type gate struct {
	stream   *Stream
	role     gateRole
	awaited  Mark   // of a relayGate
	after    uint64 // the last marker before it
	signal   *signal
	outlasts *signal // of a workGate: what the work waits on, which is held until the gate is passed
	opened   atomic.Bool
	index    int         // under holdsMu: in the stream's gates
	stop     func() bool // under holdsMu: ends the relay
}

func (g *gate) String() string {
	switch g.role {
	case userGate:
		return fmt.Sprintf("a gate that was shut after mark %d", g.after)
	case relayGate:
		return g.awaited.String()
	}
	return "a host call"
}

// Hold makes later work wait until the host opens the gate.
func (s *Stream) Hold() (Gate, error) {
	if s.missing() {
		return Gate{}, errNilStream
	}
	if s.traits.Synchronous {
		return Gate{}, s.device.unsupported("Hold on a synchronous queue")
	}
	g := &gate{stream: s}
	if _, err := s.shut(g, &request{need: Need{Holding: true}}); err != nil {
		return Gate{}, err
	}
	return Gate{g}, nil
}

// shut puts a gate into the queue, as a marker so that a close waits for it. It is listed before the submission checks the
// seal, so a failing stream either refuses it or forces it.
func (s *Stream) shut(g *gate, r *request) (uint64, error) {
	if s.device.traits.Gate == nil {
		return 0, s.device.unsupported("a gate, as for Hold or Call,")
	}
	if !r.held { // else a marker has just been sent
		if err := s.flushQueue(); err != nil {
			return 0, err
		}
	}
	if !s.guard.enter() {
		return 0, s.refusal()
	}
	defer s.guard.leave()
	if err := s.refusal(); err != nil {
		return 0, err
	}
	sig, err := s.device.signals.take(s.device.traits.Gate, s.scavenger(r))
	if err != nil {
		return 0, err
	}
	sig.Value.refs.Inc()
	list := waitLists.Get().(*waitList)
	defer list.free(s.device)
	list.add(Mark{}, Dependency{Signal: sig.Value.native}, sig)
	if held := g.outlasts; held != nil {
		held.Value.refs.Inc()
		list.add(Mark{}, Dependency{Signal: held.Value.native}, held)
	}

	g.signal = sig
	_, g.after = s.head()
	s.holdsMu.Lock()
	g.index, s.gates = len(s.gates), append(s.gates, g)
	s.holdsMu.Unlock()

	list.attach(r)
	seq, err := s.submit(r)
	if err != nil {
		g.open()
	}
	return seq, err
}

func (g *gate) open() {
	d := g.stream.device
	// Entered first: a close that finds the gate opened must wait until the driver knows.
	entered := d.guard.enter()
	if entered {
		defer d.guard.leave()
	}
	if !g.opened.CompareAndSwap(false, true) {
		return
	}
	if entered {
		if err := g.signal.Value.native.(GateSignal).Open(); err != nil {
			d.Fail(err)
		}
	}
	g.forget()
}

// forget drops the stream's and the gate's own references.
func (g *gate) forget() {
	s := g.stream
	s.holdsMu.Lock()
	last := len(s.gates) - 1
	s.gates[g.index], s.gates[last].index = s.gates[last], g.index
	if s.gates[last], s.gates = nil, s.gates[:last]; last == 0 && cap(s.gates) > idleNodes {
		s.gates = nil
	}
	s.holdsMu.Unlock()
	s.device.signals.release(g.signal)
}

// onForce has stop called when the gate is forced, or now if it has been.
func (g *gate) onForce(stop func() bool) {
	g.stream.holdsMu.Lock()
	g.stop = stop
	g.stream.holdsMu.Unlock()
	if g.opened.Load() {
		stop()
	}
}

// shutGates returns the stream's gates that are still shut, in order.
func (s *Stream) shutGates() []*gate {
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	return slices.SortedFunc(slices.Values(s.gates), func(a, b *gate) int { return cmp.Compare(a.after, b.after) })
}

// forceGates lets a sealed stream run to its end.
func (s *Stream) forceGates() {
	s.device.sealIfEnding()
	for _, g := range s.shutGates() {
		if g.role > relayGate {
			continue
		}
		g.open()
		s.holdsMu.Lock()
		stop := g.stop
		s.holdsMu.Unlock()
		if stop != nil {
			stop()
		}
	}
}
