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
// The mark's key is kept relative to the cycle of that stamp. So a later point of the
// same stream needs no new recording, only a later cycle, even for the slot's next owner.
type recording = ring.Node[recordingState]

type recordingState struct {
	line  atomic.Pointer[timeline]
	key   atomic.Uint64 // the mark's, less the cycle
	stamp atomic.Uint64 // the ring.Index of a timed signal, to which it holds a reference
}

// A snapshot is an event's state at one moment.
type snapshot struct {
	mark Mark
	word eventWord
}

// movedTo returns the word under which the recording that old names is a later mark, if there is one.
func (d *Device) movedTo(old eventWord, mark Mark) (eventWord, bool) {
	node := d.recordings.At(old.index())
	if node == nil || node.Value.line.Load() != mark.line {
		return 0, false
	}
	cycle := mark.key - node.Value.key.Load()
	later := eventWord(ring.NewStamp(cycle, old.index()))
	return later, later.cycle() == cycle && cycle > old.cycle() && later.recorded() // odd if their Blocking differs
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
		now := snapshot{word: state.word()}
		if state.generation.Load() != e.generation() {
			return snapshot{}, ErrReleased
		}
		if !now.word.recorded() {
			return now, nil
		}
		if node := state.device.recordings.At(now.word.index()); node != nil {
			now.mark = Mark{node.Value.line.Load(), node.Value.key.Load() + now.word.cycle()}
			if state.word() == now.word {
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
		if old.word.index() == unarmed {
			e.swap(old.word, old.word.next(armed))
		} else if later, ok := e.slot.Value.device.movedTo(old.word, mark); ok && stamp == nil {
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
		if !old.word.recorded() {
			if e.slot.Value.empty(old.word, armed) {
				return Mark{}, nil
			}
		} else if replaced, err := e.replace(old.word, old.mark, stamp); replaced || err != nil {
			return old.mark, err
		}
		e.slot.Value.device.signals.release(stamp)
	}
}

func (e Event) swap(from, to eventWord) bool { return e.slot.Value.swap(from, to) }

// replace puts a new recording in the place of old. It takes over the reference to stamp, unless it lost a race.
func (e Event) replace(old eventWord, mark Mark, stamp *signal) (replaced bool, err error) {
	d := e.slot.Value.device
	fresh := d.newRecording(mark.line, stamp)
	if fresh == nil {
		d.signals.release(stamp)
		return false, fmt.Errorf("%w: %d recordings", ErrExhausted, ring.MaxIndex)
	}
	next := old.next(fresh.Index())
	fresh.Value.key.Store(mark.key - next.cycle())
	if e.swap(old, next) {
		d.discard(d.recordings.At(old.index()))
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
	if d.dropStamp(node); d.recordings.Put(node) > idleNodes {
		d.keeper.kick()
	}
}

func (d *Device) dropStamp(node *recording) {
	if stamp := node.Value.stamp.Load(); stamp != 0 {
		node.Value.stamp.Store(0)
		d.signals.release(d.signals.slab.At(ring.Index(stamp)))
	}
}

// pinned returns the latest recording with a reference to its stamp, which is nil if it has none.
func (e Event) pinned() (snapshot, *signal, error) {
	for {
		latest, err := e.latest()
		if err != nil || !latest.word.recorded() {
			return latest, nil, err
		}
		d := e.slot.Value.device
		var stamp *signal
		if node := d.recordings.At(latest.word.index()); node != nil {
			stamp = d.signals.retain(ring.Index(node.Value.stamp.Load()))
		}
		if e.slot.Value.word() == latest.word {
			return latest, stamp, nil
		}
		d.signals.release(stamp)
	}
}
