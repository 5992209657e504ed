package pool

import (
	"slices"
	"sync"
)

// A waitList gathers the dependencies of one op, with a reference to each.
type waitList struct {
	length int
	after  uint64 // a marker that stands before the op
	marks  [MaxWaits]Mark
	waits  [MaxWaits]Dependency
	pins   [MaxWaits]*signal
}

var waitLists = sync.Pool{New: func() any { return new(waitList) }}

func (l *waitList) add(mark Mark, wait Dependency, pin *signal) {
	l.marks[l.length], l.waits[l.length], l.pins[l.length] = mark, wait, pin
	l.length++
}

// covers reports whether the list already waits for mark, or a later one of its stream.
func (l *waitList) covers(mark Mark) bool {
	for _, listed := range l.marks[:l.length] {
		if listed.line == mark.line && listed.seq() >= mark.seq() {
			return true
		}
	}
	return false
}

// attach makes the listed dependencies the request's waits.
func (l *waitList) attach(r *request) { r.op.Waits, r.waits = l.waits[:l.length], l }

// needsMarker reports whether somebody must learn when the waits are over.
func (l *waitList) needsMarker() bool { return slices.ContainsFunc(l.pins[:l.length], mustOutlastWait) }

func (l *waitList) clear(d *Device) {
	for i, pin := range l.pins[:l.length] {
		d.signals.release(pin)
		l.marks[i], l.waits[i], l.pins[i] = Mark{}, Dependency{}, nil
	}
	l.length = 0
}

func (l *waitList) free(d *Device) {
	l.clear(d)
	waitLists.Put(l)
}
