package pool

import (
	"slices"
)

// An awaited is a mark that a stream waits for, after its own marker after and before any beyond until.
type awaited struct {
	mark         Mark
	after, until uint64
}

// maxObstacles bounds what a stream remembers and reports. The oldest explain a hang.
const maxObstacles = 8

// over reports whether the stream has passed a wait, which it may have refused, or the wait's mark is done.
func (s *Stream) over(a awaited) bool { return a.until < s.watermark() || a.mark.knownDone() }

// rememberLocked notes the marks that a list waits for.
func (s *Stream) rememberLocked(list *waitList) {
	marks := list.marks[:list.length]
	if marks[0].line == nil { // a gate's list
		return
	}
	_, until := s.head()
	// A list that has overflowed is searched again only when its oldest wait is over.
	if len(s.awaits)+len(marks) > maxObstacles && (s.forgotten <= s.watermark() || s.over(s.awaits[0])) {
		s.awaits = slices.DeleteFunc(s.awaits, s.over)
	}
	for _, m := range marks {
		if len(s.awaits) == maxObstacles {
			s.forgotten = max(s.forgotten, until+1)
			return
		}
		s.awaits = append(s.awaits, awaited{m, list.after, until})
	}
}

// remembered returns the stream's native waits, and whether no unfinished one is missing.
func (s *Stream) remembered() (awaits []awaited, complete bool) {
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.awaits), s.over), s.forgotten <= s.watermark()
}

func (s *Stream) obstacles(seq uint64) (found []string) {
	awaits, _ := s.remembered()
	for _, g := range s.shutGates() {
		if g.after < seq && len(found) < maxObstacles {
			found = append(found, g.String())
		}
	}
	for _, a := range awaits {
		if done, _ := a.mark.Query(); !done && a.after < seq {
			found = append(found, a.mark.String())
		}
	}
	switch {
	case s.unsent(seq):
		return append(found, "the marker of a lazy mark, which cannot be sent yet")
	case len(found) > 0:
		return found
	case s.traits.RunsCalls:
		return []string{"a host call"}
	}
	return []string{"work on the device"}
}
