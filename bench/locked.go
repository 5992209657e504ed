package bench

import (
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/bench/locked"
	"github.com/tidemark/tidemark/pool"
)

// A lockedStream is a stream of the locked design, with the way to launch on its ring.
type lockedStream struct {
	*locked.Stream
	launcher func(kernel) func()
}

// lockedPeer is the locked design on any AQL device. For each trial, open readies
// the device and returns a maker of streams that live as long as the trial.
func lockedPeer(open func(*harness.Trial) (newStream func() lockedStream)) opener {
	return pooledPeer(func(t *harness.Trial) eventAPI[*locked.Event, lockedStream] { return lockedEvents{open(t)} })
}

type lockedEvents struct{ open func() lockedStream }

func (l lockedEvents) newStream(*harness.Trial) lockedStream { return l.open() }

func (lockedEvents) launcher(_ *harness.Trial, s lockedStream, k kernel) func() { return s.launcher(k) }

func (lockedEvents) holder(_ *harness.Trial, s lockedStream) func() func() {
	return func() func() { return harness.Must(s.Hold()) }
}

func (lockedEvents) create(flags pool.Flags) *locked.Event {
	return &locked.Event{Timed: flags&pool.Timing != 0, Blocking: flags&pool.Blocking != 0}
}

func (lockedEvents) poll(e *locked.Event, n int) (done bool) {
	for range n {
		done = e.Query()
	}
	return done
}

func (lockedEvents) sync(s lockedStream)                    { harness.Check(s.Sync()) }
func (lockedEvents) destroy(*locked.Event)                  {}
func (lockedEvents) record(e *locked.Event, s lockedStream) { harness.Check(e.Record(s.Stream)) }
func (lockedEvents) wait(e *locked.Event)                   { e.Wait() }
func (lockedEvents) block(s lockedStream, e *locked.Event)  { harness.Check(e.Block(s.Stream)) }
func (lockedEvents) elapsed(start, end *locked.Event)       { harness.Must(start.Elapsed(end)) }
