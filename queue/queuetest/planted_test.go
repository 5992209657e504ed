package queuetest

import (
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/pool"
)

// A flaw bends one thing that the cpu adapter does.
type flaw struct {
	op      func(*pool.Op)
	eager   bool // the counter moves on submission
	elapsed func(time.Duration) time.Duration
	shift   time.Duration
}

type flawedAdapter struct {
	pool.Adapter
	flaw
}

func (a flawedAdapter) Elapsed(start, end pool.NativeSignal) (time.Duration, error) {
	elapsed, err := a.Adapter.Elapsed(start, end)
	if a.elapsed != nil {
		elapsed = a.elapsed(elapsed)
	}
	return elapsed, err
}

func (a flawedAdapter) Times(signal pool.NativeSignal) (start, end time.Time, err error) {
	start, end, err = a.Adapter.Times(signal)
	return start.Add(a.shift), end.Add(a.shift), err
}

func (a flawedAdapter) NewQueue(config pool.QueueConfig) (pool.Queue, error) {
	q, err := a.Adapter.NewQueue(config)
	if err != nil {
		return nil, err
	}
	return flawedQueue{q, q.(pool.Reserver), a.flaw}, nil
}

type flawedQueue struct {
	pool.Queue
	pool.Reserver
	flaw
}

func (q flawedQueue) bend(op pool.Op) pool.Op {
	if q.op != nil {
		q.op(&op)
	}
	return op
}

func (q flawedQueue) Reserve(op pool.Op) (place, end uint64, ok bool) {
	return q.Reserver.Reserve(q.bend(op))
}

func (q flawedQueue) Submit(op pool.Op) error {
	return q.Queue.Submit(q.bend(op))
}

func (q flawedQueue) SubmitOne(place uint64, call func(), signal pool.NativeSignal, scope pool.Scope) {
	q.Reserver.SubmitOne(place, q.bend(pool.Op{Call: call}).Call, signal, scope)
}

func (q flawedQueue) Passed() uint64 {
	if q.eager {
		return q.Position()
	}
	return q.Queue.Passed()
}

// A busy machine can hide a flaw from one run of a case, so each gets several.
func TestSuiteCatchesFlawedAdapters(t *testing.T) {
	for name, c := range map[string]struct {
		flaw
		caughtBy string
	}{
		"gates are ignored": {flaw{op: func(op *pool.Op) { op.Waits = nil }}, "stream/gate-holds-work"},
		"stream waits are ignored": {flaw{op: func(op *pool.Op) {
			op.Waits = slices.DeleteFunc(slices.Clone(op.Waits), func(d pool.Dependency) bool { return d.Count != 0 })
		}}, "await/holds-later-work"},
		"a fifth wait is dropped": {flaw{op: func(op *pool.Op) { op.Waits = op.Waits[:min(len(op.Waits), 4)] }}, "await/any-number-of-marks"},
		"later work overtakes a call": {flaw{op: func(op *pool.Op) {
			if call := op.Call; call != nil {
				op.Call = func() { go call() }
			}
		}}, "stream/later-work-waits-for-a-call"},
		"a call runs twice": {flaw{op: func(op *pool.Op) {
			if call := op.Call; call != nil {
				op.Call = func() { call(); call() }
			}
		}}, "callback/each-of-many-runs-once"},
		"the counter runs ahead":  {flaw{eager: true}, "mark/follows-gates-one-by-one"},
		"time is unsigned":        {flaw{elapsed: time.Duration.Abs}, "elapsed/measures-a-gate"},
		"ticks have a wrong unit": {flaw{elapsed: func(d time.Duration) time.Duration { return d / 1000 }}, "elapsed/across-streams"},
		"the clock is off":        {flaw{shift: time.Minute}, "trace/times-lie-on-the-hosts-clock"},
	} {
		t.Run(name, func(t *testing.T) {
			target := cpu(func(a pool.Adapter) pool.Adapter { return flawedAdapter{a, c.flaw} })
			for range 20 {
				results := slices.Collect(Check(t.Context(), target, only("^"+c.caughtBy+"$")))
				if len(results) != 1 {
					t.Fatalf("%s names %d cases", c.caughtBy, len(results))
				}
				if results[0].Outcome == Failed {
					t.Log(results[0].Detail)
					return
				}
			}
			t.Errorf("%s did not catch it", c.caughtBy)
		})
	}
}

// The wrapper alone must not be what the cases catch.
func TestFlawlessWrapperPasses(t *testing.T) {
	Run(t, cpu(func(a pool.Adapter) pool.Adapter { return flawedAdapter{Adapter: a} }), only("^(mark/is|await/[ah]|stream/[gl]|elapsed/)"))
}
