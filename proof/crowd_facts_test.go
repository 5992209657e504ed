package proof

import (
	"context"
	"errors"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

// A fact is something that must have happened before a mark is done or a call
// runs. Once true, it stays so. The nil fact is true.
type fact struct {
	name    string
	holds   func() bool // nil if it only joins others
	earlier []*fact
	proved  atomic.Bool
}

// firstFalse returns the name of a fact, among f and those before it, that is not true yet, or "".
func (f *fact) firstFalse() string {
	if f == nil || f.proved.Load() {
		return ""
	}
	if f.holds != nil && !f.holds() {
		return f.name
	}
	for _, earlier := range f.earlier {
		if name := earlier.firstFalse(); name != "" {
			return name
		}
	}
	f.proved.Store(true)
	return ""
}

// A history takes facts after their calls have returned, and is read before a
// call begins. So it claims no order between calls that overlap, and needs no lock.
type history struct{ latest atomic.Pointer[fact] }

func (h *history) add(f *fact) {
	for {
		old := h.latest.Load()
		if h.latest.CompareAndSwap(old, &fact{earlier: []*fact{old, f}}) {
			return
		}
	}
}

// A claim is a mark, and what its being done would mean.
type claim struct {
	pool.Mark
	past    *fact
	refused bool // its stream may have been closed, so it may fail in a calm crowd
	done    atomic.Bool
	failed  atomic.Bool
}

// saw checks an outcome. Unless it is final, its error may be that of sending a lazy mark's marker.
func (m *claim) saw(c *crowd, done bool, err error, final bool) {
	if !m.refused || !errors.Is(err, pool.ErrClosed) {
		c.accept(m.String(), err)
	}
	if done {
		m.done.Store(true)
		if name := m.past.firstFalse(); name != "" {
			c.Errorf("early completion: %v is done before %s", m.Mark, name)
		}
	}
	if err != nil && (final || c.trouble != failingCalls) {
		m.failed.Store(true)
	}
	if m.done.Load() && m.failed.Load() {
		c.Errorf("%v was seen both done and failed", m.Mark)
	}
}

func (m *claim) query(c *crowd) (ended bool) {
	wasDone := m.done.Load()
	done, err := m.Query()
	if wasDone && !done {
		c.Errorf("%v was done, and now gives %v", m.Mark, err)
	}
	m.saw(c, done, err, false)
	return done || err != nil
}

func (m *claim) wait(c *crowd) { m.waitBy(c, m.Wait) }

func (m *claim) waitBy(c *crowd, wait func(context.Context) error) {
	err := patiently(wait)
	if errors.Is(err, context.DeadlineExceeded) {
		dumpAndPanic(c.Name() + ": " + err.Error())
	}
	m.saw(c, err == nil, err, false)
}

// settle is for a mark whose stream has closed.
func (m *claim) settle(c *crowd) {
	done, err := m.Query()
	if m.saw(c, done, err, true); !done && err == nil {
		c.Errorf("%v is pending after its stream's Close", m.Mark)
	}
}

type hostCall struct {
	runs    atomic.Int64
	refused bool
}
