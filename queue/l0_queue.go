package queue

import (
	"sync/atomic"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
)

// An l0Queue turns ops into appends to one immediate command list.
type l0Queue struct {
	l0Manner
	adapter  *l0Adapter
	list     l0.List
	borrowed bool
	locked   bool // the caller has given the lock around its own appends
	kinds    l0Kinds

	counter *uint64 // nil unless the variant is word
	writer  l0.ListWriter

	lent [pool.MaxWaits]uintptr // backs Loan.Waits
}

func (q *l0Queue) countInWord(host pool.Host) (err error) {
	if q.writer, err = q.adapter.writer.For(q.list); err != nil {
		return err
	}
	counter, err := host.Counter(q.adapter.words)
	if err == nil {
		q.counter = &counter.(*l0CounterWord).memory[0]
	}
	return err
}

// Traits makes lazy marks exact once the caller can append, unless it has given
// its lock: appends must not overlap, and any goroutine may send a lazy marker.
func (q *l0Queue) Traits() pool.QueueTraits {
	return pool.QueueTraits{
		Native: uintptr(q.list), Carries: true, Synchronous: q.synchronous,
		ExclusiveAppends: true, CallerOnly: q.borrowed && !q.locked,
	}
}

func (q *l0Queue) Passed() uint64 { return atomic.LoadUint64(q.counter) }

// Plan adds an event to a word while other streams wait on this one: they cannot wait on the word.
func (q *l0Queue) Plan(need pool.Need) pool.Plan {
	plan := pool.Plan{Counted: q.counter != nil}
	switch {
	case need.Timed:
		plan.Signal = q.kinds.timed
	case need.Native || need.Awaited || !plan.Counted:
		plan.Signal = q.kinds.plain
	}
	return plan
}

func (q *l0Queue) Submit(op pool.Op) (err error) {
	var signal l0.Event
	if op.Signal != nil {
		signal = op.Signal.(*l0Signal).event
	}
	var room [pool.MaxWaits]l0.Event
	waits := room[:len(op.Waits)]
	for i, wait := range op.Waits {
		waits[i] = l0.Event(wait.Signal.Handle())
	}
	if q.inOrder {
		err = q.appendInOrder(&op, waits, signal)
	} else {
		err = q.appendFenced(&op, waits, signal)
	}
	if err == nil && op.Counted {
		err = q.writer.Write(q.counter, op.Seq)
	}
	return l0Error(err)
}

// appendInOrder lets the op's last command carry its signal.
func (q *l0Queue) appendInOrder(op *pool.Op, waits []l0.Event, signal l0.Event) error {
	carried := signal
	if op.Timed {
		carried = 0
	}
	var err error
	switch {
	case op.Work != nil:
		err = q.lend(op, waits, carried)
	case carried == 0:
		err = q.wait(waits)
	case len(waits) == 0:
		err = q.list.Signal(carried)
	default:
		err = q.list.Barrier(carried, waits...)
	}
	if err == nil && op.Timed {
		err = q.stamp(op, signal)
	}
	return err
}

// appendFenced suits a list whose commands may pass each other. Only a barrier
// without waits comes after all earlier commands, so the signal goes on one.
func (q *l0Queue) appendFenced(op *pool.Op, waits []l0.Event, signal l0.Event) error {
	err := q.wait(waits)
	if err == nil && op.Work != nil {
		if err = q.list.Barrier(0); err == nil {
			err = q.lend(op, nil, 0)
		}
	}
	if err == nil && op.Timed {
		if err = q.list.Barrier(0); err == nil {
			err = q.stamp(op, 0)
		}
	}
	if err == nil && op.Seq != 0 {
		err = q.list.Barrier(signal)
	}
	return err
}

func (q *l0Queue) wait(events []l0.Event) error {
	if len(events) == 0 {
		return nil
	}
	return q.list.Wait(events...)
}

func (q *l0Queue) stamp(op *pool.Op, signal l0.Event) error {
	return q.list.Timestamp(op.Signal.(*l0Signal).armStamp(q.adapter.clock.now()), signal)
}

func (q *l0Queue) lend(op *pool.Op, waits []l0.Event, signal l0.Event) error {
	for i, wait := range waits {
		q.lent[i] = uintptr(wait)
	}
	return op.Work(pool.Loan{Signal: uintptr(signal), Waits: q.lent[:len(waits)]})
}
