package targets

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
	"github.com/tidemark/tidemark/queue/queuetest"
)

// L0Lists describes the command lists that a target lends.
type L0Lists struct {
	OutOfOrder bool // also the case if the driver has no other kind
	Locked     bool // they come with the lock around the target's own appends
}

//nolint:unparam // the type of every entry in vendors
func defaultL0(index int, variant string) (queuetest.Target, error) {
	return L0(index, variant, L0Lists{}), nil
}

// L0 returns the target for a Level Zero device.
func L0(index int, variant string, lists L0Lists) queuetest.Target {
	appending := new(sync.Mutex)
	waive := map[string]string{"lazy/many-share-one-marker": "lazy marks are exact once work is appended with no lock"}
	if variant == "synchronous" {
		for _, name := range []string{"await/from-a-peer-device", "stream/later-work-waits-for-a-call", "fault/close-does-not-wait", "fault/interprocess-", "interprocess/importer-blocks-a-stream"} {
			waive[name] = "the host waits in place of a synchronous list, so the case would wait for itself"
		}
	}
	return queuetest.Target{
		Waive:    waive,
		Open:     opener(fmt.Sprint("l0:", index), variant),
		OpenPeer: opener("cpu", ""),
		NewQueue: func(d *pool.Device) (queuetest.Queue, error) {
			lent, err := newL0Queue(d, index, lists.OutOfOrder)
			if lists.Locked {
				lent.Options = append(lent.Options, pool.WithLock(appending))
			}
			return lent, err
		},
		NewWork: func(d *pool.Device) (queuetest.Work, error) {
			w := &l0Work{context: l0.Context(d.Native()), appending: appending}
			return w, w.grow()
		},
		Synchronize: func(s *pool.Stream) error { return drainL0(l0.List(s.Native())) },
	}
}

// newL0Queue does not pass pool.OutOfOrder: the adapter has to find that out, or do without.
func newL0Queue(d *pool.Device, index int, outOfOrder bool) (queuetest.Queue, error) {
	_, device, err := queue.L0Handles(index)
	if err != nil {
		return queuetest.Queue{}, err
	}
	options := l0.ListOptions{Mode: l0.Asynchronous}
	if options.Group, err = device.ComputeGroup(); err != nil {
		return queuetest.Queue{}, err
	}
	if !outOfOrder && slices.Contains(d.Info().Variants, "events") {
		options.Flags = l0.InOrder
	}
	list, err := l0.Context(d.Native()).NewList(device, options)
	return queuetest.Queue{Native: uintptr(list), Close: func() error { return errors.Join(drainL0(list), list.Destroy()) }}, err
}

// drainL0 waits in short slices, which leave room for other calls where they are serialized.
func drainL0(list l0.List) error {
	for {
		if idle, err := list.Synchronize(100 * time.Microsecond); idle || err != nil {
			return err
		}
		time.Sleep(10 * time.Microsecond)
	}
}

// l0Work stores by a copy, from a source word that is used once.
type l0Work struct {
	context   l0.Context
	appending *sync.Mutex
	words     []uint64
	sources   []uint64
	allocated [][]uint64
}

func (w *l0Work) grow() (err error) {
	if w.sources, err = w.context.NewWords(4096); err != nil {
		return err
	}
	w.allocated = append(w.allocated, w.sources)
	if w.words == nil {
		w.words, w.sources = w.sources[:queuetest.WorkWords], w.sources[queuetest.WorkWords:]
	}
	return nil
}

func (w *l0Work) Store(s *pool.Stream, word int, value uint64) error {
	list := l0.List(s.Native())
	w.appending.Lock()
	defer w.appending.Unlock()
	if len(w.sources) == 0 {
		if err := w.grow(); err != nil {
			return err
		}
	}
	source := w.sources[:1]
	source[0], w.sources = value, w.sources[1:]
	return list.Copy(w.words[word:], source, 0)
}

func (w *l0Work) Load(word int) uint64 { return atomic.LoadUint64(&w.words[word]) }

func (w *l0Work) Close() (err error) {
	for _, words := range w.allocated {
		err = errors.Join(err, w.context.FreeWords(words))
	}
	return err
}
