package proof

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/pool"
)

// A member is one goroutine of a crowd. It waits for nothing behind a gate of its own, so every wait must end.
type member struct {
	*crowd
	index  int
	stored [sharedQueues]uint64
}

func (m *member) takeTurns() {
	turns := []func(*seated){
		m.store, m.store, m.carry, m.call, m.mark, m.mark, m.lazyMark, m.lazyMark, m.lazyMark, m.flush, m.await, m.await,
		m.hold, m.record, m.sync, m.look, m.look, m.look, m.lookAtTwo, m.replace,
	}
	for range m.length {
		anyOf(turns)(anyOf(m.seats).stream.Load())
		m.turns.Inc()
	}
}

func (m *member) post(s *seated, mark pool.Mark, past *fact) *claim {
	posted := &claim{Mark: mark, past: past, refused: s.closing.Load()}
	m.mu.Lock()
	m.claims = append(m.claims, posted)
	m.mu.Unlock()
	m.board[rand.IntN(len(m.board))].Store(posted)
	return posted
}

func (m *member) anyClaim() *claim {
	if posted := m.board[rand.IntN(len(m.board))].Load(); posted != nil {
		return posted
	}
	return new(claim)
}

// nextStore is native work. Each member has a word for each shared queue, so the values rise.
func (m *member) nextStore(s *seated) (submit func(pool.Loan) error, stored *fact) {
	m.stored[s.queue.index]++
	word, value := m.index*sharedQueues+s.queue.index, m.stored[s.queue.index]
	return func(pool.Loan) error { return m.work.Store(s.Stream, word, value) },
		&fact{name: fmt.Sprint("a store on ", s), holds: func() bool { return m.work.Load(word) >= value }}
}

func (m *member) store(s *seated) {
	if s.queue == nil {
		return
	}
	if submit, stored := m.nextStore(s); m.accept("native work", submit(pool.Loan{})) {
		s.queue.add(stored)
	}
}

// carry is only for the fakes, where the work has no loan to honour.
func (m *member) carry(s *seated) {
	if s.queue == nil || m.fake == nil {
		return
	}
	past := s.past()
	submit, stored := m.nextStore(s)
	marks, awaited := m.someMarks()
	if mark, err := s.Carry(submit, 0, marks...); m.submitted(s, "Carry", err) {
		s.add(awaited)
		m.post(s, mark, &fact{earlier: []*fact{past, awaited, stored}})
	}
}

func (m *member) call(s *seated) {
	past, call := s.past(), new(hostCall)
	call.refused = !m.submitted(s, "Call", s.Call(func() {
		if name := past.firstFalse(); name != "" {
			m.Errorf("a call on %v ran before %s", s, name)
		}
		runtime.Gosched()
		call.runs.Inc()
	}))
	if !call.refused {
		s.add(&fact{name: fmt.Sprint("a call on ", s), holds: func() bool { return call.runs.Load() > 0 }})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call)
}

func (m *member) mark(s *seated) {
	past := s.past()
	mark, err := s.Mark(anyOf([]pool.Flags{0, 0, pool.Blocking, pool.ReleaseToSystem}))
	if m.submitted(s, "Mark", err) {
		m.post(s, mark, past)
	}
}

func (m *member) lazyMark(s *seated) { m.lazyClaim(s) }

func (m *member) lazyClaim(s *seated) *claim {
	past := s.past()
	return m.post(s, s.LazyMark(), past)
}

func (m *member) flush(s *seated) { m.submitted(s, "Flush", s.Flush()) }

// someMarks leaves out those that would fail a stream which must not.
func (m *member) someMarks() (marks []pool.Mark, awaited *fact) {
	awaited = new(fact)
	for range anyOf([]int{1, 1, 2, 7}) {
		if claim := m.anyClaim(); !claim.refused || m.excuses(pool.ErrClosed) {
			marks, awaited.earlier = append(marks, claim.Mark), append(awaited.earlier, claim.past)
		}
	}
	return marks, awaited
}

func (m *member) await(s *seated) {
	if marks, awaited := m.someMarks(); m.submitted(s, "Await", s.Await(marks...)) {
		s.add(awaited)
	}
}

// hold waits, with its gate shut, for an earlier lazy mark of a stream that may share the queue.
func (m *member) hold(s *seated) {
	other := anyOf(m.seats).stream.Load()
	if other.queue != s.queue {
		other = s
	}
	earlier := m.lazyClaim(other)
	gate, err := s.Hold()
	if !m.submitted(s, "Hold", err) {
		return
	}
	var opened atomic.Bool
	s.add(&fact{name: fmt.Sprint("a gate opened on ", s), holds: opened.Load})
	earlier.wait(m.crowd)
	for range rand.IntN(4) {
		runtime.Gosched()
		m.anyClaim().query(m.crowd)
	}
	opened.Store(true)
	gate.Open()
}

func (m *member) record(s *seated) {
	newEvent := anyOf([]func(pool.Flags) (pool.Event, error){pool.NewEvent, s.Device().NewEvent, s.Device().NewEvent})
	event, err := newEvent(anyOf([]pool.Flags{0, 0, pool.Blocking, pool.Timing, pool.Interprocess}))
	if errors.Is(err, errors.ErrUnsupported) || !m.accept("NewEvent", err) {
		return
	}
	defer func() { check(event.Release()) }()
	if event.Recorded() {
		m.Errorf("a new event of %v has a recording", s)
	}
	for range 1 + rand.IntN(2) {
		past := s.past()
		if !m.submitted(s, "Record", event.Record(s.Stream)) {
			return
		}
		if mark, err := event.Mark(); m.accept("Event.Mark", err) {
			m.post(s, mark, past)
		}
		if waiter := anyOf(m.seats).stream.Load(); m.submitted(waiter, "Block", event.Block(waiter.Stream)) {
			waiter.add(past)
		}
	}
}

func (m *member) sync(s *seated) {
	past := s.past()
	err := patiently(s.Sync)
	if m.submitted(s, "Sync", err) {
		(&claim{past: past}).saw(m.crowd, true, nil, true)
	}
}

// look observes somebody's mark in one of the ways that there are.
func (m *member) look(*seated) {
	switch claim := m.anyClaim(); rand.IntN(6) {
	case 0:
		claim.wait(m.crowd)
	case 1:
		for !claim.query(m.crowd) {
			runtime.Gosched()
		}
	case 2:
		<-claim.Done()
		claim.settle(m.crowd)
	case 3:
		result := make(chan error)
		claim.AfterFunc(func(err error) { result <- err })
		err := <-result
		claim.saw(m.crowd, err == nil, err, true)
	case 4:
		ctx, cancel := context.WithTimeout(context.Background(), rand.N(patience/400_000))
		defer cancel()
		if err := claim.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
			claim.saw(m.crowd, err == nil, err, false)
		}
	default:
		claim.query(m.crowd)
	}
}

func (m *member) lookAtTwo(*seated) {
	claims := []*claim{m.anyClaim(), m.anyClaim()}
	index, err := pool.WaitAny(context.Background(), claims[0].Mark, claims[1].Mark)
	claims[index].saw(m.crowd, err == nil, err, false)
}

// replace closes a stream that the others are still using.
func (m *member) replace(*seated) {
	seat := anyOf(m.seats)
	next, err := seat.open()
	if m.accept("a new stream", err) {
		old := seat.stream.Swap(next)
		old.closing.Store(true)
		m.accept("Stream.Close", old.Close())
	}
}
