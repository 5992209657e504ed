package shm

import (
	"bytes"
	"fmt"
	"structs"
	"sync/atomic"
)

// A Point is a recording: a lane, and a number in it. Adding one gives the lane's next.
type Point uint64

const (
	seqBits   = 52
	seqMask   = 1<<seqBits - 1
	causeBits = 3
	causeMask = 1<<causeBits - 1
)

// Lane is below Lanes, whatever the point.
func (p Point) Lane() int { return int(p >> seqBits % Lanes) }

// Seq counts from 1, and goes on from each holder of the lane to the next.
func (p Point) Seq() uint64 { return uint64(p & seqMask) }

// A Cause is the kind of a lane's failure.
type Cause uint8

// The causes. Any other value is a failure too.
const (
	Sound  Cause = iota // no failure
	Failed              // of no known kind
	Lost                // the recorder's device was lost
	Closed              // the recorder's device was closed
	Dead                // the recorder's process has ended
)

// These flags tell whether a dead holder left a recording pending. Every reader
// of this version masks them, but a holder need not set them: its lane is then never taken over.
const (
	unfinished     = 1 << 63 // in word: a published point is above the watermark
	setsUnfinished = 1 << 63 // in owner, above maxMember: the holder keeps that flag true
)

type laneLayout struct {
	_ structs.HostLayout
	// word is the watermark, with a Cause below. With a cause it never changes
	// again, so every process sees a recording as done or as failed, never both.
	word atomic.Uint64
	// owner is the member that holds the lane, or zero. It changes only while nothing is pending.
	owner  atomic.Uint64
	reason [112]byte // written before the cause
}

func split(word uint64) (watermark uint64, cause Cause) {
	return word >> causeBits & seqMask, Cause(word & causeMask)
}

func (p *Page) lane(at Point) *laneLayout { return &p.shared.lanes[at.Lane()] }

// Claim takes a free or abandoned lane, and returns its last finished point.
func (p *Page) Claim() (Point, error) {
	for i := range p.shared.lanes {
		lane := &p.shared.lanes[i]
		owner := lane.owner.Load()
		if owner != 0 && !p.abandoned(lane, owner) || !lane.owner.CompareAndSwap(owner, p.hub.member|setsUnfinished) {
			continue
		}
		// A lane that has failed or could overflow is left taken, and so out of use.
		if watermark, cause := split(lane.word.Load()); cause == Sound && watermark < seqMask/2 {
			return Point(i)<<seqBits | Point(watermark), nil
		}
	}
	return 0, fmt.Errorf("%w: %d streams have pending or failed recordings of the event", ErrLimit, Lanes)
}

// abandoned reports whether owner has died with all that it published finished.
// Only the word as read after the death tells that; the first reading saves a probe.
// A member's number is never used again, so a swap from owner proves that nobody came between.
func (p *Page) abandoned(lane *laneLayout, owner uint64) bool {
	idle := func() bool { return lane.word.Load()&(unfinished|causeMask) == 0 }
	return owner&setsUnfinished != 0 && idle() && !p.hub.lives(owner&maxMember) && idle()
}

// announce comes before at is published, so that no death leaves it pending in a lane that looks idle.
func (p *Page) announce(at Point) {
	if word, pending := p.pending(at); pending {
		if p.announced == nil {
			p.announced = map[int]Point{}
		}
		p.announced[at.Lane()] = max(p.announced[at.Lane()], at)
		p.lane(at).word.CompareAndSwap(word, word|unfinished) // only a seal can come between
	}
}

// Free gives up the lane of at. Each of its published points must have finished or failed.
func (p *Page) Free(at Point) {
	if _, cause := split(p.lane(at).word.Load()); cause == Sound {
		p.lane(at).owner.Store(0)
	}
}

// Finish makes at, and all before it in its lane, done. It is for the lane's holder.
func (p *Page) Finish(at Point) {
	next := at.Seq() << causeBits
	if p.announced[at.Lane()] > at {
		next |= unfinished
	}
	if word, pending := p.pending(at); pending && p.lane(at).word.CompareAndSwap(word, next) {
		p.hub.ring()
	}
}

// Fail fails all that is pending in the lane, unless at has finished. It is for
// the lane's holder. A long reason is cut short.
func (p *Page) Fail(at Point, cause Cause, reason string) {
	if word, pending := p.pending(at); pending {
		copy(p.lane(at).reason[:], reason)
		p.seal(at, word, cause)
	}
}

func (p *Page) pending(at Point) (word uint64, pending bool) {
	word = p.lane(at).word.Load()
	watermark, cause := split(word)
	return word, cause == Sound && watermark < at.Seq()
}

func (p *Page) seal(at Point, word uint64, cause Cause) {
	if p.lane(at).word.CompareAndSwap(word, word|uint64(cause)) {
		p.hub.ring()
	}
}

// Look returns the watermark of the lane of a published point, and why the
// lane has failed above it, if it has. It fails the lane of a dead recorder.
func (p *Page) Look(at Point) (watermark uint64, cause Cause) {
	// The seal takes only if the word is unchanged. Then at was pending all
	// along, so the owner that was found dead is the one that recorded it.
	if word, pending := p.pending(at); pending && !p.hub.lives(p.lane(at).owner.Load()&maxMember) {
		p.seal(at, word, Dead)
	}
	return split(p.lane(at).word.Load())
}

// Reason returns the text that came with the lane's failure. It may hold any bytes.
func (p *Page) Reason(at Point) string {
	reason := p.lane(at).reason
	return string(bytes.TrimRight(reason[:], "\x00"))
}
