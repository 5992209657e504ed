package pool

import (
	"fmt"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/ring"
)

// A recording is a pooled copy of a mark, so that one swap of an index can
// replace an event's whole state. It does not change while an event points to
// it. Readers may hold a stale index, and check the event's stamp afterwards.
//
// The mark's number is kept relative to the cycle of that stamp. So a later point
// of the same stream needs no new recording, only a later cycle.
type recording = ring.Node[recordingState]

type recordingState struct {
	line  atomic.Pointer[timeline]
	key   atomic.Uint64 // the mark's, less twice the cycle
	stamp atomic.Uint64 // the ring.Index of a timed signal, to which it holds a reference
}

// An event without a recording holds one of these in place of an index. A
// recorder arms it and then checks the generation; Release raises the generation
// and then looks. So releasing an unarmed event needs no swap.
const (
	unarmed ring.Index = iota
	armed
)

// clear drops a released event's recording. One that had a recording stays armed for its next owner.
func (state *eventState) clear() {
	for {
		old, next := ring.Stamp(state.latest.Load()), armed
		if old.Index() <= armed {
			next = unarmed
		}
		if state.latest.CompareAndSwap(uint64(old), uint64(old.Next(next))) {
			state.device.discard(state.device.recordings.At(old.Index()))
			return
		}
	}
}

// A snapshot is an event's state at one moment.
type snapshot struct {
	mark Mark
	word ring.Stamp
}

// movedTo returns the stamp under which the same recording is a later mark, if there is one.
func (now snapshot) movedTo(mark Mark) (ring.Stamp, bool) {
	cycle := now.word.Cycle() + mark.seq() - now.mark.seq()
	later := ring.NewStamp(cycle, now.word.Index())
	return later, mark.line == now.mark.line && mark.blocking() == now.mark.blocking() && later.Cycle() == cycle
}

func (e Event) latest() (snapshot, error) {
	if e.slot == nil {
		return snapshot{}, ErrReleased
	}
	if e.flags()&indirect != 0 {
		return e.latestIndirect()
	}
	state := &e.slot.Value
	for {
		now := snapshot{word: ring.Stamp(state.latest.Load())}
		if state.generation.Load() != e.generation() {
			return snapshot{}, ErrReleased
		}
		if now.word.Index() <= armed {
			return now, nil
		}
		if node := state.device.recordings.At(now.word.Index()); node != nil {
			now.mark = Mark{node.Value.line.Load(), node.Value.key.Load() + now.word.Cycle()<<1}
			if state.latest.Load() == uint64(now.word) {
				return now, nil
			}
		}
	}
}

func (e Event) latestIndirect() (snapshot, error) {
	a := e.attached()
	if a == nil {
		return snapshot{}, ErrReleased
	}
	mark, err := a.delegate.latest()
	return snapshot{mark: mark}, err
}

// publish makes mark the latest recording, and takes over the reference to stamp.
// A plain record gives its stream as via, so that the event's graphs learn of it first.
func (e Event) publish(mark Mark, stamp *signal, once bool, via *Stream) error {
	for {
		old, err := e.latest()
		if a := e.attached(); a != nil && via != nil && mark.captured() == nil {
			return a.graphs.publish(e, via, mark, stamp, once)
		}
		// Of racing records on one stream, the later point wins.
		superseded := old.mark.line == mark.line && old.mark.seq() >= mark.seq()
		if err != nil || superseded || once && old.mark.line != nil {
			e.slot.Value.device.signals.release(stamp)
			return err
		}
		if old.word.Index() == unarmed {
			e.swap(old.word, old.word.Next(armed))
		} else if later, ok := old.movedTo(mark); ok && stamp == nil {
			if e.swap(old.word, later) {
				return nil
			}
		} else if replaced, err := e.replace(old.word, mark, stamp); replaced || err != nil {
			return err
		}
	}
}

// republish returns the latest recording, and raises its cycle: no record that has looked at the event already can replace it.
func (e Event) republish() (Mark, error) {
	for {
		old, stamp, err := e.pinned()
		if err != nil {
			return Mark{}, err
		}
		if old.word.Index() <= armed {
			if e.swap(old.word, old.word.Next(armed)) {
				return Mark{}, nil
			}
		} else if replaced, err := e.replace(old.word, old.mark, stamp); replaced || err != nil {
			return old.mark, err
		}
		e.slot.Value.device.signals.release(stamp)
	}
}

func (e Event) swap(from, to ring.Stamp) bool {
	return e.slot.Value.latest.CompareAndSwap(uint64(from), uint64(to))
}

// replace puts a new recording in the place of old. It takes over the reference to stamp, unless it lost a race.
func (e Event) replace(old ring.Stamp, mark Mark, stamp *signal) (replaced bool, err error) {
	d := e.slot.Value.device
	fresh := d.newRecording(mark.line, stamp)
	if fresh == nil {
		d.signals.release(stamp)
		return false, fmt.Errorf("%w: %d recordings", ErrExhausted, ring.MaxIndex)
	}
	next := old.Next(fresh.Index())
	fresh.Value.key.Store(mark.key - next.Cycle()<<1)
	if e.swap(old, next) {
		d.discard(d.recordings.At(old.Index()))
		return true, nil
	}
	fresh.Value.stamp.Store(0)
	d.discard(fresh)
	return false, nil
}

func (d *Device) newRecording(line *timeline, stamp *signal) *recording {
	node := d.recordings.Get()
	if node == nil {
		return nil
	}
	if node.Value.line.Load() != line {
		node.Value.line.Store(line)
	}
	if stamp != nil {
		node.Value.stamp.Store(uint64(stamp.Index()))
	}
	return node
}

// discard frees a recording that no event points to, if there is one.
func (d *Device) discard(node *recording) {
	if node == nil {
		return
	}
	if stamp := node.Value.stamp.Load(); stamp != 0 {
		node.Value.stamp.Store(0)
		d.signals.release(d.signals.slab.At(ring.Index(stamp)))
	}
	if d.recordings.Put(node) > idleNodes {
		d.keeper.kick()
	}
}

// pinned returns the latest recording with a reference to its stamp, which is nil if it has none.
func (e Event) pinned() (snapshot, *signal, error) {
	for {
		latest, err := e.latest()
		if err != nil || latest.word.Index() <= armed {
			return latest, nil, err
		}
		d := e.slot.Value.device
		var stamp *signal
		if node := d.recordings.At(latest.word.Index()); node != nil {
			stamp = d.signals.retain(ring.Index(node.Value.stamp.Load()))
		}
		if e.slot.Value.latest.Load() == uint64(latest.word) {
			return latest, stamp, nil
		}
		d.signals.release(stamp)
	}
}
