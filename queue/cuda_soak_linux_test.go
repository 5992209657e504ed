package queue_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

var cudaSoakSize = flag.Int("cuda.soak", 6000, "operations in TestCUDASoak, for each driver and variant")

const (
	cudaSoakers    = 12
	cudaSoakRounds = 5  // the first two warm up
	cudaSoakWindow = 64 // payloads in flight, at most
)

// cudaSoaker owns a stream and a window of words. An operation is a kernel
// that stores a payload, a mark after it, and the check of the payload.
type cudaSoaker struct {
	cudaTest
	device   *pool.Device
	streams  [2]*pool.Stream
	random   *rand.Rand
	first    int // word
	sent     uint64
	checked  uint64
	inFlight [cudaSoakWindow]pool.Mark
}

func (w *cudaSoaker) word(payload uint64) int { return w.first + int(payload%cudaSoakWindow) }

func (w *cudaSoaker) send() (m pool.Mark, err error) {
	s, payload := w.streams[0], w.sent+1
	delay := time.Duration(0)
	if w.random.IntN(16) == 0 {
		delay = time.Duration(w.random.IntN(50)) * time.Microsecond
	}
	if err := w.rig.Store(cuda.Stream(s.Native()), delay, w.word(payload), payload); err != nil {
		return m, err
	}
	switch how := w.random.IntN(16); {
	case how < 6:
		return s.LazyMark(), nil
	case how < 12:
		return s.Mark()
	case how == 12: // seen only through another stream's wait
		if err := w.streams[1].Await(s.LazyMark()); err != nil {
			return m, err
		}
		return w.streams[1].Mark()
	}
	e, err := w.device.NewEvent([]pool.Flags{0, pool.Timing, pool.Blocking}[w.random.IntN(3)])
	if err == nil {
		err = e.Record(s)
	}
	if err == nil {
		m, err = e.Mark()
	}
	return m, cmp.Or(err, e.Release())
}

// retire checks payloads as soon as their marks say done, and waits until at most depth are left.
func (w *cudaSoaker) retire(depth uint64) error {
	for w.checked < w.sent {
		payload := w.checked + 1
		m := w.inFlight[payload%cudaSoakWindow]
		done, err := m.Query()
		switch {
		case err != nil:
			return err
		case done:
		case w.sent-w.checked <= depth:
			return nil
		case w.random.IntN(2) == 0:
			runtime.Gosched()
			continue
		default:
			if err := m.Wait(w.ctx); err != nil {
				return err
			}
		}
		if got := w.rig.Load(w.word(payload)); got != payload {
			return fmt.Errorf("EARLY: mark %d is done, but its word holds %d and not %d", m.Seq(), got, payload)
		}
		w.checked++
	}
	return nil
}

func (w *cudaSoaker) run(operations int) error {
	var depth uint64
	for i := range operations {
		if i%100 == 0 { // both shallow and deep queues, between which the default variant switches
			depth = []uint64{0, 2, 16, cudaSoakWindow - 1}[w.random.IntN(4)]
		}
		m, err := w.send()
		w.sent++
		w.inFlight[w.sent%cudaSoakWindow] = m
		if err := cmp.Or(err, w.retire(depth)); err != nil {
			return err
		}
	}
	return w.retire(0)
}

type cudaFootprint struct{ HeapKiB, ResidentKiB, Signals, Threads, Descriptors int }

func (t cudaTest) footprint(d *pool.Device) cudaFootprint {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	threads, threadsErr := os.ReadDir("/proc/self/task")
	descriptors, descriptorsErr := os.ReadDir("/proc/self/fd")
	statm, statmErr := os.ReadFile("/proc/self/statm")
	var size, resident int
	t.check(threadsErr, descriptorsErr, statmErr, cudaErr(fmt.Sscan(string(statm), &size, &resident)))
	return cudaFootprint{int(memory.HeapAlloc >> 10), resident * os.Getpagesize() >> 10, int(d.Stats().Signals), len(threads), len(descriptors)}
}

func TestCUDASoak(t *testing.T) {
	cudaEach(t, cudaDrivers(t), func(t cudaTest) {
		var cancel context.CancelFunc
		t.ctx, cancel = context.WithTimeout(t.Context(), time.Minute+time.Duration(*cudaSoakSize)*100*time.Microsecond)
		defer cancel()
		d := t.open()
		soakers := make([]cudaSoaker, cudaSoakers)
		for i := range soakers {
			w := &soakers[i]
			*w = cudaSoaker{cudaTest: t, device: d, random: rand.New(rand.NewPCG(1, uint64(i))), first: i * cudaSoakWindow}
			w.streams[0], _ = t.stream(d)
			w.streams[1], _ = t.stream(d)
		}
		each, start := (*cudaSoakSize-1)/cudaSoakers/cudaSoakRounds+1, time.Now()
		var warm, last cudaFootprint
		for round := range cudaSoakRounds {
			var results []<-chan error
			for i := range soakers {
				results = append(results, cudaElsewhere(func() error { return soakers[i].run(each) }))
			}
			var errs []error
			for _, result := range results {
				errs = append(errs, <-result)
			}
			t.check(errs...)
			if last = t.footprint(d); round == 1 {
				warm = last
			}
			t.Logf("%d operations in %v: %+v", (round+1)*each*cudaSoakers, time.Since(start).Round(time.Millisecond), last)
		}
		// The slack depends on how much can be in flight, and not on the length of the run.
		if last.HeapKiB > warm.HeapKiB+2<<10 || last.ResidentKiB > warm.ResidentKiB+64<<10 ||
			last.Signals > 4*cudaSoakers*cudaSoakWindow || last.Threads > warm.Threads+3*cudaSoakers ||
			last.Descriptors > warm.Descriptors || d.Stats().LiveEvents != 0 {
			t.Errorf("%+v grew to %+v, with %d live events", warm, last, d.Stats().LiveEvents)
		}
	})
}
