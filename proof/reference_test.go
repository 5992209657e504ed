package proof

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/pool"
)

// The reference model is a graph of steps. It knows no sequence numbers,
// signals or watermarks: a step's fate follows from the steps before it.

// A fate is what must become of a step if the host opens no more gates.
type fate int

const (
	finishes fate = iota // it becomes done
	blocked              // it stays pending
	fails                // it gets an error
	doomed               // it is never done, but may stay pending until a gate opens
)

func (f fate) String() string {
	return [...]string{"finish", "stay pending", "fail", "never finish"}[f]
}

type step struct {
	id     int
	name   string
	lane   *lane
	before *step   // on the same stream
	awaits []*step // marks
	shut   bool    // it is a gate that has not been opened
	size   int     // the most packets that it takes

	// An ended stream's steps have a final fate; the others' is worked out again after each action.
	final  bool
	fate   fate
	causes []error // a failure matches one of these
	// reached says that its fate was once to finish, so its work may have run.
	reached bool
	// drains says that no gate holds up the native queue here, whatever has failed.
	drains bool
}

func (s *step) String() string { return fmt.Sprintf("step %d on stream %d", s.id, s.lane.id) }

// A lane is the model of a stream.
type lane struct {
	id      int
	device  int
	depth   int
	steps   []*step
	endedBy []error // why it takes no more work
}

func (l *lane) last() *step { return l.steps[len(l.steps)-1] }

// room is how many packets surely fit without a wait for a gate.
func (l *lane) room() int {
	room := l.depth - 1 // one is for the marker of Close
	for _, s := range l.steps {
		if s.fate != finishes {
			room -= s.size
		}
	}
	return room
}

// A graph holds the steps in the order of submission, so each comes after all that it waits for.
type graph struct{ steps []*step }

func (g *graph) add(l *lane, s *step) *step {
	s.id, s.lane = len(g.steps), l
	if len(l.steps) > 0 {
		s.before = l.last()
	}
	g.steps, l.steps = append(g.steps, s), append(l.steps, s)
	if l.endedBy != nil {
		s.end(false)
	}
	s.update()
	return s
}

func (g *graph) describe() string {
	var text strings.Builder
	for _, s := range g.steps {
		fmt.Fprintf(&text, "%v of device %d: %s %v must %v %v\n", s, s.lane.device, s.name, s.awaits, s.fate, s.causes)
	}
	return text.String()
}

func (g *graph) update() {
	for _, s := range g.steps {
		s.update()
	}
}

func (s *step) update() {
	if s.final {
		return
	}
	s.fate, s.causes, s.drains = finishes, nil, !s.shut
	waiting := s.shut
	for _, earlier := range s.needs() {
		s.drains = s.drains && earlier.drains
		waiting = waiting || earlier.fate == blocked || earlier.fate == doomed
		s.causes = union(s.causes, earlier.causes)
	}
	switch {
	case s.before != nil && s.before.fate == fails, s.causes != nil && !waiting:
		s.fate = fails
	case s.causes != nil:
		s.fate = doomed
	case waiting:
		s.fate = blocked
	default:
		s.reached = true
	}
}

func (s *step) needs() []*step {
	if s.before == nil {
		return s.awaits
	}
	return append(slices.Clip(s.awaits), s.before)
}

// end gives a step of an ended stream its final fate.
func (s *step) end(done bool) {
	s.final, s.drains = true, true
	if done {
		s.fate = finishes
		return
	}
	s.fate, s.causes = fails, union(s.causes, s.lane.endedBy)
}

func (s *step) explains(err error) bool {
	return slices.ContainsFunc(s.causes, func(cause error) bool {
		return errors.Is(err, cause) && (errors.Is(cause, pool.ErrClosed) || errors.Is(err, pool.ErrDeviceLost))
	})
}

// allows reports whether one look at the step's mark may give this result.
func (s *step) allows(done bool, err error) bool {
	switch {
	case done:
		return err == nil && s.fate == finishes
	case err != nil:
		return s.explains(err)
	}
	return !s.final
}

func union(a, b []error) []error {
	for _, err := range b {
		if !slices.Contains(a, err) {
			a = append(slices.Clip(a), err)
		}
	}
	return a
}
