package pool

import "github.com/tidemark/tidemark/ring"

// An eventWord is the whole state of an event's slot: the index of a recording, and a cycle.
// The cycle rises with every record, and with every release that a recorder could race, which
// fails the swap of a stale recorder. An odd cycle says that the recording is an earlier owner's,
// and is kept only so that the next record may move it.
type eventWord ring.Stamp

// An event without a recording may hold one of these in place of an index. A
// recorder arms it and then checks the generation; Release raises the generation
// and then looks. So releasing an unarmed event needs no swap.
const (
	unarmed ring.Index = iota
	armed
)

func (w eventWord) index() ring.Index { return ring.Stamp(w).Index() }
func (w eventWord) cycle() uint64     { return ring.Stamp(w).Cycle() }

func (w eventWord) recorded() bool { return w.index() > armed && w.cycle()&1 == 0 }

// next returns the word of index in the following even cycle.
func (w eventWord) next(index ring.Index) eventWord {
	return eventWord(ring.NewStamp((w.cycle()|1)+1, index))
}

func (state *eventState) word() eventWord { return eventWord(state.latest.Load()) }

func (state *eventState) swap(from, to eventWord) bool {
	return state.latest.CompareAndSwap(uint64(from), uint64(to))
}

// empty replaces old by armed or unarmed, and frees its recording. It reports whether the word was still old.
func (state *eventState) empty(old eventWord, with ring.Index) bool {
	if !state.swap(old, old.next(with)) {
		return false
	}
	state.device.discard(state.device.recordings.At(old.index()))
	return true
}

// clear follows a release. A recording stays for the next owner, without its stamp, and goes if that one makes no record.
func (state *eventState) clear() {
	for d := state.device; ; {
		if old := state.word(); !old.recorded() {
			if state.empty(old, unarmed) {
				return
			}
		} else if state.swap(old, eventWord(ring.Stamp(old).Next(old.index()))) {
			d.dropStamp(d.recordings.At(old.index()))
			return
		}
	}
}

// strip frees the recording of an idle slot, which may be about to go to the collector.
func (state *eventState) strip() {
	for old := state.word(); old.index() > armed && !state.empty(old, armed); {
		old = state.word()
	}
}
