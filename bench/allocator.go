package bench

import (
	"runtime"

	"github.com/tidemark/tidemark/bench/harness"
)

// A policy says how an allocator guards its blocks. Ages are counted in launches.
type policy struct {
	records int  // points recorded at a time
	every   int  // launches between two such times
	pollAge int  // a younger block is not queried
	waitAge int  // a block this old is waited for
	spins   bool // that wait is a loop of queries
}

// eager guards each launch with so many points, and takes blocks back as soon as it can.
func eager(records int) policy { return policy{records: records, every: 1, waitAge: 256} }

// patient takes each block back within 32 launches, and looks only at the older half.
func patient(every int) policy { return policy{records: 1, every: every, pollAge: 16, waitAge: 32} }

// An allocator is the loop of a caching allocator on one stream: launch, guard
// the blocks that the launch used, and take back those whose work has finished.
type allocator struct {
	policy
	stream   stream
	launch   func()
	guards   []guard // a ring
	oldest   int
	held     int
	turn     int
	unmarked int // launches since the last record
}

type guard struct {
	point
	born int // the first turn that it covers
}

func newAllocator(s stream, launch func(), p policy) *allocator {
	a := &allocator{policy: p, stream: s, launch: launch, guards: make([]guard, (p.waitAge+1)*p.records)}
	for i := range a.guards {
		a.guards[i].point = s.newPoint(0)
	}
	return a
}

func (a *allocator) worker() harness.Worker { return harness.Worker{Loop: a.run, Drain: a.drain} }

func (a *allocator) run(turns int) {
	for range turns {
		a.launch()
		a.turn++
		if a.unmarked++; a.unmarked == a.every {
			for range a.records {
				g := a.at(a.held)
				g.record(1)
				g.born = a.turn - a.unmarked + 1
				a.held++
			}
			a.unmarked = 0
		}
		for a.held > 0 && a.free(a.at(0)) {
			a.dropOldest()
		}
	}
}

func (a *allocator) free(g *guard) bool {
	age := a.turn - g.born
	switch {
	case age < a.waitAge:
		return age >= a.pollAge && g.poll(1)
	case a.spins:
		for !pollAWhile(g.point) {
			runtime.Gosched()
		}
	default:
		g.wait(1)
	}
	return true
}

func (a *allocator) at(offset int) *guard {
	if offset += a.oldest; offset >= len(a.guards) {
		offset -= len(a.guards)
	}
	return &a.guards[offset]
}

func (a *allocator) dropOldest() {
	a.at(0).release()
	if a.held, a.oldest = a.held-1, a.oldest+1; a.oldest == len(a.guards) {
		a.oldest = 0
	}
}

func (a *allocator) drain() {
	a.stream.drain()
	for a.held > 0 {
		a.dropOldest()
	}
}
