package proof

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/internal/usage"
	"github.com/tidemark/tidemark/pool"
)

var soakSize = flag.Int("soak", 500_000, "how many operations the soak makes on each variant, not counting queries that say pending")

const (
	soakWorkers = 12
	soakStreams = len(soakDepths)
	soakWindow  = 32 // payloads that a worker has in flight
	soakPhases  = 10
)

var soakDepths = [...]int{16, 64, 256, 1024}

// A payload is plain memory, so the race detector also checks that a mark orders the write before the read.
type payload struct {
	words [8]uint64
	want  uint64
	write func()
	mark  pool.Mark
	event pool.Event // if set, it is asked in place of the mark
}

type soaker struct {
	device     *pool.Device
	streams    []*pool.Stream
	random     *rand.Rand
	window     [soakWindow]payload
	sent       uint64
	operations int
}

func newSoaker(d *pool.Device, streams []*pool.Stream, seed int) *soaker {
	w := &soaker{device: d, streams: streams, random: rand.New(rand.NewPCG(1, uint64(seed)))}
	for i := range w.window {
		p := &w.window[i]
		p.write = func() {
			for j := range p.words {
				p.words[j] = p.want
			}
		}
	}
	return w
}

func (w *soaker) stream() *pool.Stream { return w.streams[w.random.IntN(len(w.streams))] }

func (w *soaker) count(err error) {
	w.operations++
	check(err)
}

// send writes a payload on one stream, and may guard it through another.
func (w *soaker) send(p *payload) {
	s := w.stream()
	w.sent++
	p.want = w.sent
	if w.random.IntN(16) == 0 {
		gate, err := s.Hold()
		w.count(err)
		gate.Open()
	}
	w.count(s.Call(p.write))
	for hops := w.random.IntN(3); ; hops-- {
		w.guard(p, s)
		if hops < 2 {
			return
		}
		if s = w.stream(); p.event == (pool.Event{}) {
			w.count(s.Await(p.mark))
		} else {
			w.count(p.event.Block(s))
			w.count(p.event.Release())
		}
	}
}

func (w *soaker) guard(p *payload, s *pool.Stream) {
	var err error
	p.mark, p.event = pool.Mark{}, pool.Event{}
	switch way := w.random.IntN(4); way {
	case 0:
		p.mark = s.LazyMark()
	case 1:
		p.mark, err = s.Mark()
	default:
		p.event, err = w.device.NewEvent(pool.Flags(way%2) * pool.Timing)
		w.count(p.event.Record(s))
	}
	w.count(err)
}

// retire checks a payload if its mark says done. Unless told to insist, it looks only once.
func (w *soaker) retire(ctx context.Context, p *payload, insist bool) {
	query, wait := p.mark.Query, p.mark.Wait
	if p.event != (pool.Event{}) {
		query, wait = p.event.Query, p.event.Wait
	}
	if insist && w.random.IntN(2) == 0 {
		check(wait(ctx))
	} else {
		for !must(query()) {
			if check(ctx.Err()); !insist {
				return
			}
			runtime.Gosched()
		}
	}
	w.operations++
	for _, word := range p.words {
		if word != p.want {
			panic(fmt.Sprintf("early completion: the payload is %d, want %d", p.words, p.want))
		}
	}
	if p.event != (pool.Event{}) {
		w.count(p.event.Release())
	}
	p.want = 0
}

func (w *soaker) run(ctx context.Context, until int) {
	for w.operations < until {
		p := &w.window[w.sent%soakWindow]
		if p.want != 0 {
			w.retire(ctx, p, true)
		}
		w.send(p)
		// Sometimes the newest is followed closely, where an early completion would show.
		if other := &w.window[w.random.IntN(soakWindow)]; w.random.IntN(16) == 0 {
			w.retire(ctx, p, true)
		} else if other.want != 0 {
			w.retire(ctx, other, false)
		}
	}
	for i := range w.window {
		if p := &w.window[i]; p.want != 0 {
			w.retire(ctx, p, true)
		}
	}
}

func TestSoak(t *testing.T) { eachVariant(t, soak) }

func soak(t *testing.T, variant tidemark.Option) {
	d, streams := openCPU(t, variant), make([]*pool.Stream, soakStreams)
	workers := make([]*soaker, soakWorkers)
	for i := range workers {
		workers[i] = newSoaker(d, streams, i)
	}
	var first levels
	began := time.Now()
	for phase := range soakPhases {
		for i := range streams {
			streams[i] = must(d.NewStream(pool.WithDepth(soakDepths[i])))
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience+time.Duration(*soakSize)*10*time.Microsecond)
		var running sync.WaitGroup
		for _, w := range workers {
			running.Go(func() { w.run(ctx, *soakSize*(phase+1)/soakPhases/soakWorkers+1) })
		}
		running.Wait()
		cancel()

		now := measure(d)
		if phase == 0 {
			first = now
		}
		var operations, payloads uint64
		for _, w := range workers {
			operations, payloads = operations+uint64(w.operations), payloads+w.sent
		}
		t.Logf("%6.1fs: %d operations, %d payloads, %+v", time.Since(began).Seconds(), operations, payloads, now)
		if !now.flatSince(first) {
			t.Fatalf("something grows: from %+v to %+v", first, now)
		}
		for _, s := range streams {
			check(s.Close())
		}
		if stats := d.Stats(); stats.IdleSignals != stats.Signals {
			t.Fatalf("with every stream closed, %d of %d signals are idle", stats.IdleSignals, stats.Signals)
		}
	}
}

type levels struct {
	memory, signals, events          int64
	goroutines, threads, descriptors int
}

func measure(d *pool.Device) levels {
	process, err := usage.Read()
	if !errors.Is(err, errors.ErrUnsupported) {
		check(err)
	}
	stats := d.Stats()
	return levels{usage.Memory(), stats.Signals, stats.LiveEvents, runtime.NumGoroutine(), process.Threads, process.Descriptors}
}

// flatSince allows what can be held at once, however long the run. While a goroutine
// that recycles is descheduled, finished markers fill its stream's window.
func (l levels) flatSince(first levels) bool {
	const (
		signalsPerPayload = 6 // a gate, a call, a guard, a wait and a second guard, and a marker for lazy marks
		signalsPerPacket  = 4 // two slots of the window, each with a marker's signal and the one it waits for
		signalBytes       = 512
	)
	signals := int64(signalsPerPayload * soakWorkers * soakWindow)
	for _, depth := range soakDepths {
		signals += int64(signalsPerPacket * depth)
	}
	return l.events == 0 && l.signals <= signals && l.memory <= first.memory+1<<20+signalBytes*l.signals &&
		l.goroutines <= first.goroutines+soakWorkers+soakStreams && l.threads <= first.threads+runtime.GOMAXPROCS(0)+8 &&
		l.descriptors <= first.descriptors
}
