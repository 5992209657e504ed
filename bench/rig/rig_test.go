package rig

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
)

var (
	onGPU   = flag.Bool("gpu", false, "run the kernel on the first NVIDIA GPU, and not its stand-in")
	long    = flag.Bool("long", false, "run the conformance suite at full size")
	packets = flag.Int("packets", 100_000, "how many dispatches TestPayloads sends in each variant")
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func own[C interface{ Close() error }](t *testing.T, c C) C {
	t.Cleanup(func() { check(c.Close()) })
	return c
}

// primary stays open: making a context takes longer than most tests.
var primary = sync.OnceValue(func() *cuda.Context { return must(must(cuda.Load(cuda.CUDA)).PrimaryContext(0)) })

func openRig(t *testing.T) *Rig {
	if *onGPU {
		return own(t, must(Open(primary())))
	}
	return own(t, must(StandIn()))
}

func (r *Rig) device(t *testing.T, variant string) *pool.Device {
	return own(t, must(pool.NewDevice(must(r.Adapter(variant)), pool.Config{})))
}

func eachVariant(t *testing.T, test func(*testing.T, *Rig, string)) {
	r := openRig(t)
	for _, variant := range r.Info().Variants {
		t.Run(variant, func(t *testing.T) { test(t, r, variant) })
	}
	if held := int(r.lastCell/cellBytes) - len(r.freeCells); held != 0 {
		t.Errorf("%d signals were not freed", held)
	}
}

// deadline only tells a hang from a slow machine.
func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for ctx := deadline(t); !met(); time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatal("waited in vain until", what)
		}
	}
}

func carry(s *pool.Stream, packet aql.Packet, after ...pool.Mark) (pool.Mark, error) {
	return s.Carry(func(loan pool.Loan) error {
		binary.LittleEndian.PutUint32(loan.Packet[:], uint32(packet.Header))
		for i, arg := range packet.Args {
			binary.LittleEndian.PutUint64(loan.Packet[8+8*i:], arg)
		}
		return nil
	}, 0, after...)
}

// work is a part of the payload, written by packets that the stream does not know of.
type work struct {
	*Rig
	first int
}

func (w work) Store(s *pool.Stream, word int, value uint64) error {
	return w.QueueOf(s).Send(Store(uint16(w.first+word), value))
}
func (w work) Load(word int) uint64 { return w.Payload(w.first + word) }
func (w work) Close() error         { return nil }

func TestConformance(t *testing.T) {
	var words atomic.Int64
	eachVariant(t, func(t *testing.T, r *Rig, variant string) {
		queuetest.Run(t, queuetest.Target{
			Open: func(config pool.Config) (*pool.Device, error) {
				return pool.NewDevice(must(r.Adapter(variant)), config)
			},
			NewWork: func(*pool.Device) (queuetest.Work, error) {
				return work{r, int(words.Add(queuetest.WorkWords))}, nil
			},
			Synchronize: func(s *pool.Stream) error { return r.QueueOf(s).Synchronize() },
		}, queuetest.Options{Long: *long})
	})
}

// Producers share one stream. Each reads a payload as soon as its mark says done.
func TestPayloads(t *testing.T) {
	const producers = 8
	var sent atomic.Uint64 // no two dispatches store the same value
	eachVariant(t, func(t *testing.T, r *Rig, variant string) {
		d, ctx := r.device(t, variant), deadline(t)
		shared, began := must(d.NewStream()), time.Now()
		var group sync.WaitGroup
		for i := range producers {
			p := &producer{rig: r, shared: shared, follower: must(d.NewStream()), firstWord: i * inFlight}
			count := *packets / producers
			firstValue := sent.Add(uint64(count)) - uint64(count)
			group.Go(func() {
				if err := p.run(ctx, firstValue, count); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		t.Logf("%d dispatches checked in %v, %d launches so far", *packets, time.Since(began), r.launches.Load())
	})
}

const inFlight = 200

type producer struct {
	rig              *Rig
	shared, follower *pool.Stream
	firstWord        int
	marks            [inFlight]pool.Mark
	wanted           [inFlight]uint64
}

func (p *producer) run(ctx context.Context, firstValue uint64, count int) error {
	ring := p.rig.QueueOf(p.shared)
	for sent, checked := 0, 0; checked < count; {
		if sent < count && sent-checked < inFlight {
			if err := p.send(ring, sent, firstValue+uint64(sent)); err != nil {
				return err
			}
			sent++
		} else if err := p.marks[checked%inFlight].Wait(ctx); err != nil {
			return err
		}
		for ; checked < sent && must(p.marks[checked%inFlight].Query()); checked++ {
			if got, want := p.rig.Payload(p.firstWord+checked%inFlight), p.wanted[checked%inFlight]; got != want {
				return fmt.Errorf("dispatch %d is done with payload %#x, want %#x", checked, got, want)
			}
		}
	}
	return nil
}

// send takes turns at the ways to mark a dispatch. Now and then a second queue waits and overwrites it.
func (p *producer) send(ring *Queue, turn int, value uint64) (err error) {
	slot := turn % inFlight
	word, mark := uint16(p.firstWord+slot), &p.marks[slot]
	switch p.wanted[slot] = value; turn % 3 {
	case 0:
		*mark, err = carry(p.shared, Store(word, value))
	case 1:
		check(ring.Send(Store(word, value)))
		*mark, err = p.shared.Mark()
	default:
		check(ring.Send(Store(word, value)))
		*mark = p.shared.LazyMark()
	}
	if err == nil && turn%97 == 0 {
		p.wanted[slot] = ^value
		*mark, err = carry(p.follower, Store(word, ^value), *mark)
	}
	return err
}

func TestTheLatestStoreToAWordWins(t *testing.T) {
	r := openRig(t)
	s := must(r.device(t, "default").NewStream())
	ring, gate := r.QueueOf(s), must(s.Hold())
	const stores, words = 2000, 5 // behind the gate they fill whole rounds
	for i := range stores {
		check(ring.Send(Store(uint16(i%words), uint64(i))))
	}
	gate.Open()
	check(s.Sync(deadline(t)))
	for word := range words {
		if got, want := r.Payload(word), uint64(stores-words+word); got != want {
			t.Errorf("word %d is %d, want %d", word, got, want)
		}
	}
}

func TestBarrierValueConditions(t *testing.T) {
	r := openRig(t)
	q, signal := own(t, must(r.NewQueue(8))), must(r.NewSignal())
	for condition, values := range map[aql.Condition][2]int64{ // against 5, without the lowest bit of the second byte
		aql.Equal: {6, 0x105}, aql.Unequal: {0x105, 4}, aql.Less: {5, -1}, aql.AtLeast: {-1, 5},
	} {
		signal.Store(values[0])
		check(q.Send(aql.Packet{Header: aql.BarrierValue, Args: [6]uint64{uint64(signal.Handle()), 5, ^uint64(0x100), uint64(condition)}}))
		if time.Sleep(5 * time.Millisecond); q.ReadIndex() == q.WriteIndex() {
			t.Errorf("condition %d let %d pass", condition, values[0])
		}
		signal.Store(values[1])
		eventually(t, "the barrier passed", func() bool { return q.ReadIndex() == q.WriteIndex() })
	}
}

func TestTheKernelEndsWhenQuietAndLaterWorkRuns(t *testing.T) {
	r := openRig(t)
	r.whileStopped(func() { r.lease = time.Minute })
	s := must(r.device(t, "default").NewStream())
	for value := range uint64(3) {
		before := r.launches.Load()
		check(must(carry(s, Store(0, value+1))).Wait(deadline(t)))
		if r.Payload(0) != value+1 || r.launches.Load() == before {
			t.Fatalf("payload %d after %d launches", r.Payload(0), r.launches.Load())
		}
		eventually(t, "the kernel ended", r.asleep.Load)
	}
}

func TestALeaseEndsTheKernelAndAGateStallsNoOtherQueue(t *testing.T) {
	r := openRig(t)
	r.whileStopped(func() { r.lease = 200 * time.Microsecond })
	eachStream := r.device(t, "default").NewStream
	gated, free := must(eachStream()), must(eachStream())
	gate := must(gated.Hold())
	held := must(carry(gated, Store(0, 7)))
	for value := uint64(1); r.launches.Load() < 20; value++ {
		if check(must(carry(free, Store(1, value))).Wait(deadline(t))); r.Payload(1) != value {
			t.Fatalf("payload %d, want %d", r.Payload(1), value)
		}
	}
	if must(held.Query()) || r.Payload(0) != 0 {
		t.Error("work behind a shut gate ran")
	}
	gate.Open()
	if check(held.Wait(deadline(t))); r.Payload(0) != 7 {
		t.Error("work behind an opened gate did not run")
	}
}

func TestStampsLieOnTheHostsClock(t *testing.T) {
	d := openRig(t).device(t, "signal")
	e, before := must(d.NewEvent(pool.Timing)), time.Now()
	check(e.Record(must(d.NewStream())))
	check(e.Wait(deadline(t)))
	const slack = time.Second
	if _, at, err := e.Times(); err != nil || at.Before(before.Add(-slack)) || at.After(time.Now().Add(slack)) {
		t.Errorf("the stamp is %v after the record (%v)", at.Sub(before), err)
	}
}

func TestAnUnknownPacketLosesOnlyItsDevice(t *testing.T) {
	r := openRig(t)
	bad, good := must(r.device(t, "default").NewStream()), must(r.device(t, "default").NewStream())
	if err := must(carry(bad, aql.Packet{Header: aql.AgentDispatch})).Wait(deadline(t)); !errors.Is(err, pool.ErrDeviceLost) {
		t.Errorf("got %v", err)
	}
	check(must(carry(good, Store(0, 1))).Wait(deadline(t)))
}

type brokenProcessor struct {
	processor
	err error
}

func (p brokenProcessor) run(launch) error { return p.err }

func TestAFailedLaunchLosesTheDevice(t *testing.T) {
	r, cause := openRig(t), errors.New("planted")
	r.whileStopped(func() { r.processor = brokenProcessor{r.processor, cause} })
	s := must(r.device(t, "signal").NewStream())
	if err := must(carry(s, Store(0, 1))).Wait(deadline(t)); !errors.Is(err, pool.ErrDeviceLost) || !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	r := openRig(t)
	refused := func(what string, err, want error) {
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", what, err, want)
		}
	}
	_, err := r.Adapter("other")
	refused("an unknown variant", err, errors.ErrUnsupported)
	_, err = r.NewQueue(2 * MaxDepth)
	refused("too deep a ring", err, pool.ErrExhausted)
	var queues []*Queue
	for range MaxQueues {
		queues = append(queues, own(t, must(r.NewQueue(8))))
	}
	_, err = r.NewQueue(8)
	refused("a queue too many", err, pool.ErrExhausted)
	for range MaxSignals - 1 {
		must(r.NewSignal())
	}
	_, err = r.NewSignal()
	refused("a signal too many", err, pool.ErrExhausted)
	for i, q := range queues {
		check(q.Send(Store(uint16(PayloadWords-1-i), 9)))
		if check(q.Synchronize()); r.Payload(PayloadWords-1-i) != 9 {
			t.Errorf("queue %d of a full rig is not served", i)
		}
	}
}

// processor.ptx has these as literals.
func TestLayoutIsTheKernels(t *testing.T) {
	var m *memory
	for name, pair := range map[string][2]uintptr{
		"skew": {unsafe.Offsetof(m.control.skew), 8}, "queues": {unsafe.Offsetof(m.control.queues), 64},
		"descriptor": {unsafe.Sizeof(descriptor{}), 64}, "read": {unsafe.Offsetof(descriptor{}.read), 8},
		"refused": {unsafe.Offsetof(descriptor{}.refused), 16}, "ring": {unsafe.Sizeof(m.rings[0]), 262144},
		"rings": {unsafe.Offsetof(m.rings) % 4096, 0}, "stamp": {unsafe.Offsetof(cell{}.stamp), 8},
		"handleMask": {uintptr(handleMask), 0x3fffc0}, "payload": {PayloadWords - 1, 0xffff},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s is %#x in Go and %#x in the kernel", name, pair[0], pair[1])
		}
	}
}
