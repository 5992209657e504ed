package bench

import (
	"context"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// ourLayer is tidemark as a layer.
type ourLayer struct {
	*platform
	usage
	trial  *harness.Trial
	device *pool.Device
}

func (p *platform) tidemark(variant string, u usage) opener {
	return func(t *harness.Trial) layer { return &ourLayer{p, u, t, p.open(t, variant, u.config)} }
}

func (l *ourLayer) cycle(n int) {
	device := l.device
	for range n {
		harness.Check(harness.Must(device.NewEvent(0)).Release())
	}
}

func (l *ourLayer) newStream() stream { return ourStream{l.openStream(), l} }

func (l *ourLayer) openStream() *pool.Stream {
	if l.borrowed {
		return harness.Own(l.trial, harness.Must(l.device.BorrowStream(l.lend(l.trial, l.device))))
	}
	return harness.Own(l.trial, harness.Must(l.device.NewStream()))
}

type ourStream struct {
	*pool.Stream
	layer *ourLayer
}

func (s ourStream) launcher(k kernel) func() { return s.layer.launcher(s.layer.trial, s.Stream, k) }

func (s ourStream) hold() func() { return openOnFailure(s.layer.trial, harness.Must(s.Hold()).Open) }

func (s ourStream) sync() { harness.Check(s.Sync(s.layer.trial.Context())) }

func (s ourStream) drain() {
	if s.layer.synchronize == nil {
		s.sync()
		return
	}
	s.layer.synchronize(s.Stream)
}

func (s ourStream) newPoint(flags pool.Flags) point {
	mark := markPoint{ctx: s.layer.trial.Context(), stream: s.Stream, flags: flags}
	switch s.layer.via {
	case viaEvent:
		return &eventPoint{ctx: mark.ctx, device: s.layer.device, stream: s.Stream, flags: flags}
	case viaLazyMark:
		return &lazyPoint{mark}
	}
	return &mark
}

// openOnFailure returns open, which also runs if the trial ends first.
func openOnFailure(t *harness.Trial, open func()) func() {
	stop := context.AfterFunc(t.Context(), open)
	return func() {
		stop()
		open()
	}
}

type markPoint struct {
	ctx    context.Context
	stream *pool.Stream
	flags  pool.Flags
	mark   pool.Mark
}

func (p *markPoint) record(n int) {
	for range n {
		p.mark = harness.Must(p.stream.Mark(p.flags))
	}
}

func (p *markPoint) poll(n int) (done bool) {
	mark := p.mark
	for range n {
		done = harness.Must(mark.Query())
	}
	return done
}

func (p *markPoint) wait(n int) {
	for range n {
		harness.Check(p.mark.Wait(p.ctx))
	}
}

func (p *markPoint) block(s stream, n int) {
	waiter := s.(ourStream).Stream
	for range n {
		harness.Check(waiter.Await(p.mark))
	}
}

func (p *markPoint) release() {}

type lazyPoint struct{ markPoint }

func (p *lazyPoint) record(n int) {
	for range n {
		p.mark = p.stream.LazyMark()
	}
}

type eventPoint struct {
	ctx      context.Context
	device   *pool.Device
	stream   *pool.Stream
	flags    pool.Flags
	event    pool.Event
	acquired bool
}

func (p *eventPoint) record(n int) {
	if !p.acquired {
		p.event, p.acquired = harness.Must(p.device.NewEvent(p.flags)), true
	}
	for range n {
		harness.Check(p.event.Record(p.stream))
	}
}

func (p *eventPoint) poll(n int) (done bool) {
	event := p.event
	for range n {
		done = harness.Must(event.Query())
	}
	return done
}

func (p *eventPoint) wait(n int) {
	for range n {
		harness.Check(p.event.Wait(p.ctx))
	}
}

func (p *eventPoint) block(s stream, n int) {
	waiter := s.(ourStream).Stream
	for range n {
		harness.Check(p.event.Block(waiter))
	}
}

func (p *eventPoint) elapsed(end point, n int) {
	other := end.(*eventPoint).event
	for range n {
		harness.Must(p.event.Elapsed(other))
	}
}

func (p *eventPoint) release() {
	if p.acquired {
		p.acquired = false
		harness.Check(p.event.Release())
	}
}
