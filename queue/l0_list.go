package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
)

// An l0Manner is how a list runs its commands.
type l0Manner struct {
	inOrder     bool // false is always safe: then each op is fenced by barriers
	synchronous bool
}

func (a *l0Adapter) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	q := &l0Queue{adapter: a, list: l0.List(config.Native), borrowed: config.Borrowed, locked: config.Locked, kinds: a.ordinary}
	var err error
	if q.borrowed {
		q.l0Manner, err = a.inspect(q.list)
	} else {
		q.list, q.l0Manner, err = a.newList(config.Priority)
	}
	if err != nil {
		return nil, l0Error(err)
	}
	q.inOrder = q.inOrder && a.variant != l0Barrier && !config.OutOfOrder
	if q.inOrder && a.counters.plain != nil {
		q.kinds = a.counters
	}
	if a.words != nil {
		if err := q.countInWord(config.Host); err != nil {
			return nil, errors.Join(l0Error(err), q.Close(false))
		}
	}
	return q, nil
}

func (a *l0Adapter) newList(priority int) (l0.List, l0Manner, error) {
	manner := l0Manner{inOrder: a.hasInOrderLists(), synchronous: a.variant == l0Synchronous}
	options := l0.ListOptions{Group: a.group, Mode: l0.Asynchronous}
	if manner.inOrder {
		options.Flags = l0.InOrder
	}
	if manner.synchronous {
		options.Mode = l0.Synchronous
	}
	if priority > 0 {
		options.Priority = l0.PriorityHigh
	} else if priority < 0 {
		options.Priority = l0.PriorityLow
	}
	list, err := a.context.NewList(a.handle, options)
	if err == nil {
		a.objects.Inc()
	}
	return list, manner, err
}

// inspect asks the driver about a borrowed list, as far as it is new enough to answer.
func (a *l0Adapter) inspect(list l0.List) (l0Manner, error) {
	name := a.traits.Info.Name
	if list == 0 {
		return l0Manner{}, fmt.Errorf("tidemark: borrow a list on %s: the handle is zero", name)
	}
	// Where the driver cannot say, a list is taken to be in order only if each
	// marker is a counter-based event, whose append fails on any other list.
	var assumedFlags l0.ListFlags
	if a.counters.plain != nil && a.words == nil {
		assumedFlags = l0.InOrder
	}
	assumedMode := l0.Asynchronous
	if a.variant == l0Synchronous {
		assumedMode = l0.Synchronous
	}
	var err error
	immediate := l0Ask(list.Immediate, true, &err)
	if !immediate {
		return l0Manner{}, pool.Unsupported("borrowing a command list that is not immediate", name)
	}
	context, device := l0Ask(list.Context, a.context, &err), l0Ask(list.Device, a.handle, &err)
	flags, mode := l0Ask(list.Flags, assumedFlags, &err), l0Ask(list.Mode, assumedMode, &err)
	switch {
	case slices.Contains(a.others, device):
		err = fmt.Errorf("%w: the list is not one of %s", pool.ErrWrongDevice, name)
	case context != a.context:
		err = fmt.Errorf("%w: the list is of another context; open %s with that context", pool.ErrWrongDevice, name)
	}
	return l0Manner{inOrder: flags&l0.InOrder != 0, synchronous: mode == l0.Synchronous}, err
}

// l0Ask returns the driver's answer, or else what is assumed. It adds any other error to failure.
func l0Ask[T any](ask func() (T, error), assumed T, failure *error) T {
	answer, err := ask()
	if err == nil {
		return answer
	}
	if !l0TooOld(err) {
		*failure = errors.Join(*failure, err)
	}
	return assumed
}

// l0TooOld reports whether a call failed because the driver or the loader predates it.
func l0TooOld(err error) bool {
	return errors.Is(err, l0.UnsupportedFeature) || errors.Is(err, l0.Uninitialized) || errors.Is(err, l0.UnsupportedVersion)
}

// Close waits for what the caller has appended to an own list since the last
// marker. A lost device keeps a busy list, whose destruction would wait too.
func (q *l0Queue) Close(lost bool) error {
	if q.borrowed {
		return nil
	}
	idle, err := q.list.Synchronize(0)
	for ; !idle && err == nil && !lost; idle, err = q.list.Synchronize(0) {
		if err := q.adapter.Check(); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	if err = l0Error(err); !idle && (lost || errors.Is(err, pool.ErrDeviceLost)) {
		return err
	}
	if l0TooOld(err) {
		err = nil
	}
	return errors.Join(err, q.adapter.destroyed(q.list.Destroy()))
}
