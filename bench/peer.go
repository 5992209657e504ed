package bench

import (
	"sync"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// An eventAPI is a vendor's own events E on its own streams S. Its methods fail the trial on an error.
type eventAPI[E, S any] interface {
	// newStream returns a stream that lives as long as the trial.
	newStream(*harness.Trial) S
	launcher(*harness.Trial, S, kernel) func()
	// holder returns a function that shuts a gate on the stream. Gates do not overlap.
	holder(*harness.Trial, S) (hold func() (open func()))
	sync(S)

	create(pool.Flags) E
	destroy(E)
	record(E, S)
	poll(event E, n int) (done bool)
	wait(E)
	block(S, E)
	elapsed(start, end E)
}

// pooledPeer keeps a vendor's events in a slice under a mutex.
func pooledPeer[E, S any](api func(*harness.Trial) eventAPI[E, S]) opener {
	return peerOpener(api, true)
}

// unpooledPeer creates an event for each use and destroys it afterwards.
func unpooledPeer[E, S any](api func(*harness.Trial) eventAPI[E, S]) opener {
	return peerOpener(api, false)
}

func peerOpener[E, S any](api func(*harness.Trial) eventAPI[E, S], pooled bool) opener {
	return func(t *harness.Trial) layer {
		l := &peerLayer[E, S]{api: api(t), trial: t, pooled: pooled, pools: map[pool.Flags]*peerPool[E, S]{}}
		l.plain = l.pool(0)
		return l
	}
}

type peerLayer[E, S any] struct {
	api    eventAPI[E, S]
	trial  *harness.Trial
	pooled bool
	pools  map[pool.Flags]*peerPool[E, S]
	plain  *peerPool[E, S]
}

func (l *peerLayer[E, S]) pool(flags pool.Flags) *peerPool[E, S] {
	if l.pools[flags] == nil {
		p := &peerPool[E, S]{api: l.api, flags: flags, keep: l.pooled}
		l.pools[flags] = p
		l.trial.Cleanup(p.destroy)
	}
	return l.pools[flags]
}

func (l *peerLayer[E, S]) cycle(n int) {
	events := l.plain
	for range n {
		events.put(events.get())
	}
}

func (l *peerLayer[E, S]) newStream() stream {
	native := l.api.newStream(l.trial)
	return &peerStream[E, S]{l, native, l.api.holder(l.trial, native)}
}

type peerPool[E, S any] struct {
	api   eventAPI[E, S]
	flags pool.Flags
	keep  bool
	mu    sync.Mutex
	idle  []E
}

func (p *peerPool[E, S]) get() E {
	if p.keep {
		p.mu.Lock()
		if last := len(p.idle) - 1; last >= 0 {
			event := p.idle[last]
			p.idle = p.idle[:last]
			p.mu.Unlock()
			return event
		}
		p.mu.Unlock()
	}
	return p.api.create(p.flags)
}

func (p *peerPool[E, S]) put(event E) {
	if !p.keep {
		p.api.destroy(event)
		return
	}
	p.mu.Lock()
	p.idle = append(p.idle, event)
	p.mu.Unlock()
}

func (p *peerPool[E, S]) destroy() {
	for _, event := range p.idle {
		p.api.destroy(event)
	}
}

type peerStream[E, S any] struct {
	layer  *peerLayer[E, S]
	native S
	shut   func() func()
}

func (s *peerStream[E, S]) launcher(k kernel) func() {
	return s.layer.api.launcher(s.layer.trial, s.native, k)
}

func (s *peerStream[E, S]) hold() func() { return openOnFailure(s.layer.trial, s.shut()) }

func (s *peerStream[E, S]) sync() { s.layer.api.sync(s.native) }

func (s *peerStream[E, S]) drain() { s.sync() }

func (s *peerStream[E, S]) newPoint(flags pool.Flags) point {
	p := &peerPoint[E, S]{api: s.layer.api, pool: s.layer.pool(flags), stream: s.native}
	s.layer.trial.Cleanup(p.release)
	return p
}

type peerPoint[E, S any] struct {
	api      eventAPI[E, S]
	pool     *peerPool[E, S]
	stream   S
	event    E
	acquired bool
}

func (p *peerPoint[E, S]) record(n int) {
	if !p.acquired {
		p.event, p.acquired = p.pool.get(), true
	}
	for range n {
		p.api.record(p.event, p.stream)
	}
}

func (p *peerPoint[E, S]) poll(n int) bool { return p.api.poll(p.event, n) }

func (p *peerPoint[E, S]) wait(n int) {
	for range n {
		p.api.wait(p.event)
	}
}

func (p *peerPoint[E, S]) block(s stream, n int) {
	waiter := s.(*peerStream[E, S]).native
	for range n {
		p.api.block(waiter, p.event)
	}
}

func (p *peerPoint[E, S]) elapsed(end point, n int) {
	other := end.(*peerPoint[E, S]).event
	for range n {
		p.api.elapsed(p.event, other)
	}
}

func (p *peerPoint[E, S]) release() {
	if p.acquired {
		p.acquired = false
		p.pool.put(p.event)
	}
}
