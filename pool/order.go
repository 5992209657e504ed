package pool

import "github.com/tidemark/tidemark/ring"

// An order is the one word through which a stream numbers its markers. A swap
// of it is the moment at which a marker, a lazy mark or a close takes effect.
//
//	bits 30-63  floor: the ring position that the next marker must reach
//	bits  5-29  the last number issued
//	bits  3-4   the scope that the last marker released
//	bits  0-2   fresh, owed, closed
//
// Numbers and positions are cut short, and widened against the watermark and
// the write index. Without a ring, floor only counts markers.
type order uint64

const (
	orderClosed order = 1 << iota
	orderOwed         // lazy marks hold the next number
	orderFresh        // a lazy mark was taken since the last query of one

	scopeShift = 3
	seqShift   = 5
	seqBits    = 25 // more than MaxLimit markers
	floorShift = seqShift + seqBits
	floorBits  = 64 - floorShift
)

func newOrder(seq, floor uint64, scope Scope) order {
	return order(floor<<floorShift | seq&(1<<seqBits-1)<<seqShift | uint64(scope)<<scopeShift)
}

func (o order) scope() Scope  { return Scope(o >> scopeShift & 3) }
func (o order) floor() uint64 { return uint64(o >> floorShift) }

func (o order) withFloor(floor uint64) order { return o&(1<<floorShift-1) | order(floor<<floorShift) }

// endsAt reports whether floor is this position.
func (o order) endsAt(position uint64) bool { return o.withFloor(position) == o }

// covers reports whether the last marker can stand for a new one at this position: none is owed,
// the ring shows nothing after it, and it released widely enough.
func (o order) covers(position uint64, scope Scope) bool {
	return o&orderOwed == 0 && o.endsAt(position) && o.scope() >= scope
}

// head returns the order and the last number issued.
func (s *Stream) head() (order, uint64) {
	for {
		word, progress := s.order.Load(), s.progress()
		if s.order.Load() == word {
			return order(word), ring.AtLeast(progress, word>>seqShift, seqBits)
		}
	}
}

func (s *Stream) swapOrder(from, to order) bool {
	return s.order.CompareAndSwap(uint64(from), uint64(to))
}

// position returns the ring's write index, or false if the queue is gone.
func (s *Stream) position() (uint64, bool) {
	if s.traits.GoMemory {
		return s.reserver.Position(), true
	}
	if !s.guard.enter() {
		return 0, false
	}
	position := s.reserver.Position()
	s.guard.leave()
	return position, true
}

// lastMarker returns the last marker if that covers a new one.
func (s *Stream) lastMarker(scope Scope) (seq uint64, ok bool) {
	if s.reserver == nil {
		return 0, false
	}
	word, issued := s.head()
	if word&orderClosed != 0 || issued == 0 || s.failed() {
		return 0, false
	}
	position, ok := s.position()
	return issued, ok && word.covers(position, scope)
}
