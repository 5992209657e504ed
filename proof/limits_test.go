package proof

import (
	"errors"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/usage"
	"github.com/tidemark/tidemark/pool"
)

// defaultLimit is what the contract promises for live events and for pending marks.
const defaultLimit = 1 << 20

// exhaust takes until it is refused, and checks the count and the memory gained since before.
// Nothing is given back meanwhile, so a refusal that waited would hang.
func exhaust(t *testing.T, want int, before, memoryCap int64, take func() error) {
	if usage.Race {
		t.Skip("the race detector needs many times the memory; the conformance suite checks small limits")
	}
	taken := 0
	for taken <= want && take() == nil {
		taken++
	}
	if taken != want {
		t.Fatalf("it took %d, want %d", taken, want)
	}
	full := usage.Memory()
	for range 10_000 {
		if err := take(); !errors.Is(err, pool.ErrExhausted) {
			t.Fatalf("past the limit: got %v, want ErrExhausted", err)
		}
	}
	t.Logf("%d take %.1f MiB, %.1f bytes each", taken, float64(full-before)/(1<<20), float64(full-before)/float64(taken))
	if refusing := usage.Memory() - full; full-before > memoryCap || refusing > 64<<10 {
		t.Errorf("it used %d bytes of at most %d, and %d more to refuse", full-before, memoryCap, refusing)
	}
}

func TestLimitOfEvents(t *testing.T) {
	const idleEventSize = 64
	d := openCPU(t)
	var last pool.Event
	exhaust(t, defaultLimit, usage.Memory(), defaultLimit*idleEventSize+1<<20, func() error {
		e, err := d.NewEvent(0)
		if err == nil {
			last = e
		}
		return err
	})
	check(last.Release())
	must(d.NewEvent(0))
}

func TestLimitOfPendingMarks(t *testing.T) {
	eachVariant(t, func(t *testing.T, variant tidemark.Option) {
		before := usage.Memory()
		s := must(openCPU(t, variant).NewStream(pool.WithDepth(defaultLimit)))
		gate, ran := must(s.Hold()), 0
		defer gate.Open()
		count := func() { ran++ }
		exhaust(t, defaultLimit-1, before, 512<<20, func() error { return s.Call(count) }) // the gate is one
		gate.Open()
		check(patiently(s.LazyMark().Wait))
		if ran != defaultLimit-1 {
			t.Errorf("%d calls ran, want %d", ran, defaultLimit-1)
		}
		check(patiently(s.Sync))
	})
}

func TestLimitsOfOptions(t *testing.T) {
	d, before := openCPU(t), usage.Memory()
	for _, depth := range []int{defaultLimit + 1, 1<<31 - 1, -1} {
		if _, err := d.NewStream(pool.WithDepth(depth)); !errors.Is(err, pool.ErrExhausted) {
			t.Errorf("a ring of %d packets: got %v, want ErrExhausted", depth, err)
		}
	}
	for _, limits := range []pool.Limits{{Events: -1}, {PendingMarks: pool.MaxLimit + 1}, {IdleSignals: pool.MaxLimit + 1}} {
		if _, err := tidemark.Open("cpu", tidemark.WithLimits(limits)); err == nil {
			t.Errorf("%+v were accepted", limits)
		}
	}
	roomy := openCPU(t, tidemark.WithLimits(pool.Limits{Events: pool.MaxLimit, PendingMarks: pool.MaxLimit, IdleSignals: pool.MaxLimit}))
	check(must(roomy.NewEvent(0)).Record(must(roomy.NewStream())))
	if used := usage.Memory() - before; used > 4<<20 {
		t.Errorf("high limits cost %d bytes before they are used", used)
	}
}

func TestMarkIsSmall(t *testing.T) {
	if size := unsafe.Sizeof(pool.Mark{}); size > 16 {
		t.Errorf("a mark takes %d bytes, want at most 16", size)
	}
}

// A load makes count of something, which lasts while the gate of s is shut.
type load func(d *pool.Device, s *pool.Stream, count int, ended *sync.WaitGroup)

var loads = map[string]struct {
	count int
	add   load
}{
	"recorded events": {20_000, func(d *pool.Device, s *pool.Stream, count int, _ *sync.WaitGroup) {
		for range count {
			check(must(d.NewEvent(0)).Record(s))
		}
	}},
	"streams": {30, func(d *pool.Device, _ *pool.Stream, count int, _ *sync.WaitGroup) {
		for range count {
			check(patiently(must(d.NewStream()).Sync))
		}
	}},
	"waiting goroutines": {1000, func(d *pool.Device, s *pool.Stream, count int, ended *sync.WaitGroup) {
		m := must(s.Mark(pool.Blocking))
		for range count {
			ended.Go(func() { check(patiently(m.Wait)) })
		}
		for d.Stats().SleepingWaits < int64(count) {
			runtime.Gosched()
		}
	}},
	"waiting functions": {5000, func(_ *pool.Device, s *pool.Stream, count int, ended *sync.WaitGroup) {
		m := must(s.Mark())
		ended.Add(count)
		for range count {
			m.AfterFunc(func(error) { ended.Done() })
		}
	}},
}

// cost is the memory of a device with one shut stream and the load.
func cost(add load, count int) int64 {
	var ended sync.WaitGroup
	usage.Memory() // an earlier device's pools last for one more collection
	before := usage.Memory()
	d := must(tidemark.Open("cpu"))
	s := must(d.NewStream())
	gate := must(s.Hold())
	add(d, s, count, &ended)
	used := usage.Memory() - before
	gate.Open()
	ended.Wait()
	check(d.Close())
	return used
}

func TestLimitOfTenTimesTheMemoryForTenTimesTheLoad(t *testing.T) {
	for name, load := range loads {
		t.Run(name, func(t *testing.T) {
			cost(load.add, 10*load.count) // the runtime keeps its records of goroutines for good
			for range 3 {                 // what the runtime caches can spoil a measurement
				small, large := float64(cost(load.add, load.count)), float64(cost(load.add, 10*load.count))
				t.Logf("%d take %.0f bytes, and ten times as many %.2f times that", load.count, small, large/small)
				if large <= 10*small {
					return
				}
			}
			t.Error("memory grows faster than the load")
		})
	}
}
