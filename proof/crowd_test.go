package proof

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

var crowds = flag.Int("crowds", 4, "how many crowds to run for each device and trouble")

// A trouble is what befalls a crowd while it works.
type trouble string

const (
	noTrouble     trouble = "calm"
	failingCalls  trouble = "failing-calls"
	faults        trouble = "fault"
	earlyClose    trouble = "close"
	faultAndClose trouble = "fault-and-close"
)

// TestCrowd is the model's concurrent counterpart: goroutines use the same streams at once, and
// several streams share a native queue. TIDEMARK_DEVICE replaces the usual devices by each variant of that one.
func TestCrowd(t *testing.T) {
	for name, newVenue := range venues(t) {
		for _, trouble := range []trouble{noTrouble, failingCalls, faults, earlyClose, faultAndClose} {
			if trouble == failingCalls && newVenue().fake == nil {
				continue
			}
			t.Run(name+"/"+string(trouble), func(t *testing.T) {
				t.Parallel()
				for i := 0; i < *crowds && !t.Failed(); i++ {
					newCrowd(t, newVenue(), trouble).run()
				}
			})
		}
	}
}

// A venue is a target, with its driver if that is a fake.
type venue struct {
	queuetest.Target
	fake *cudatest.Fake
}

func venues(t *testing.T) map[string]func() venue {
	all := map[string]func() venue{}
	name := os.Getenv("TIDEMARK_DEVICE")
	if name == "" {
		name = "cpu"
		for _, fake := range []struct {
			api     cuda.API
			variant string
		}{{cuda.CUDA, "default"}, {cuda.CUDA, "native"}, {cuda.CUDA, "counter"}, {cuda.HIP, "default"}} {
			all[fmt.Sprintf("fake-%v/%s", fake.api, fake.variant)] = func() venue {
				driver := cudatest.New(fake.api)
				return venue{targets.CUDA(driver.Driver(), 0, fake.variant), driver}
			}
		}
	}
	for _, variant := range variantsWithoutStalls(t, name) {
		target := targets.For(name, variant)
		if index, isL0 := strings.CutPrefix(name, "l0:"); isL0 { // appends to one list must not overlap
			target = targets.L0(must(strconv.Atoi(index)), variant, targets.L0Lists{Locked: true})
		}
		if hasGates(target) {
			all[name+"/"+variant] = func() venue { return venue{Target: target} }
		}
	}
	return all
}

const (
	crowdSize    = 4
	sharedQueues = 2
)

type crowd struct {
	*testing.T
	venue
	trouble trouble
	devices []*pool.Device
	queues  []*sharedQueue
	work    queuetest.Work
	seats   []*seat
	board   [8]atomic.Pointer[claim] // recent marks, for anyone to use
	length  int64                    // turns for each member
	turns   atomic.Int64

	mu     sync.Mutex
	claims []*claim
	calls  []*hostCall
}

// A sharedQueue is a native queue that several streams borrow.
type sharedQueue struct {
	queuetest.Queue
	history
	index    int
	borrower *pool.Stream // its first, by which it is synchronized
}

// A seat has a stream, which is replaced when it is closed.
type seat struct {
	device *pool.Device
	queue  *sharedQueue // nil if the stream is the device's own
	stream atomic.Pointer[seated]
}

type seated struct {
	*pool.Stream
	history
	queue   *sharedQueue
	closing atomic.Bool
}

// past is all that a submission must follow if it begins now.
func (s *seated) past() *fact {
	if s.queue == nil {
		return s.latest.Load()
	}
	return &fact{earlier: []*fact{s.latest.Load(), s.queue.latest.Load()}}
}

func newCrowd(t *testing.T, v venue, trouble trouble) *crowd {
	c := &crowd{T: t, venue: v, trouble: trouble, length: anyOf([]int64{10, 10, 30, 200})}
	config := pool.Config{Limits: pool.Limits{IdleSignals: 1}, TimeAll: rand.IntN(4) == 0}
	if config.TimeAll {
		config.Hooks.Timed = func(pool.Mark, time.Time, time.Time) {}
	}
	c.devices = []*pool.Device{must(v.Open(config)), must(v.Open(config)), must(targets.For("cpu", "").Open(config))}
	first, second := c.devices[0], c.devices[1]
	c.seats = []*seat{{device: first}, {device: first}, {device: second}, {device: c.devices[2]}}
	if v.NewQueue != nil {
		c.work = must(v.NewWork(first))
		for i := range sharedQueues {
			c.queues = append(c.queues, &sharedQueue{Queue: must(v.NewQueue(first)), index: i})
			if q := c.queues[i]; len(q.Options) == 0 && rand.IntN(2) == 0 {
				q.Options = []pool.StreamOption{pool.WithLock(new(sync.Mutex))}
			}
			c.seats = append(c.seats, &seat{device: first, queue: c.queues[i]}, &seat{device: first, queue: c.queues[i]})
		}
		if first.Native() == second.Native() {
			c.seats = append(c.seats, &seat{device: second, queue: c.queues[0]})
		}
	}
	for _, s := range c.seats {
		stream := must(s.open())
		if s.stream.Store(stream); s.queue != nil {
			s.queue.borrower = stream.Stream
		}
	}
	return c
}

func (s *seat) open() (*seated, error) {
	if s.queue == nil {
		stream, err := s.device.NewStream(pool.WithDepth(8))
		return &seated{Stream: stream}, err
	}
	stream, err := s.device.BorrowStream(s.queue.Native, s.queue.Options...)
	return &seated{Stream: stream, queue: s.queue}, err
}

func (c *crowd) run() {
	// A hang may be in a call that takes no context, and only the stacks explain it.
	defer time.AfterFunc(2*patience, func() { dumpAndPanic(c.Name() + " hangs") }).Stop()
	var members, meddling sync.WaitGroup
	for i := range crowdSize {
		members.Go((&member{crowd: c, index: i}).takeTurns)
	}
	over := make(chan struct{})
	meddling.Go(func() { c.meddle(over) })
	members.Wait()
	close(over)
	meddling.Wait()
	c.finish()
}

var (
	errWatchdog = errors.New("a watchdog gave the device up")

	submittingCalls = []cuda.Call{
		cuda.EventCreate, cuda.EventRecord, cuda.StreamWriteValue, cuda.StreamWaitValue, cuda.StreamWaitEvent, cuda.StreamIsCapturing,
	}
)

// meddle brings the trouble, and makes the driver's calls slow now and then.
func (c *crowd) meddle(over <-chan struct{}) {
	due, victim := rand.Int64N(crowdSize*c.length), anyOf(c.devices)
	if c.trouble != faults && c.work != nil && victim == c.devices[0] && c.fake == nil {
		victim = c.devices[1] // the first may own the context of the queues
	}
	var ending sync.WaitGroup
	defer ending.Wait()
	for {
		resume := func() {}
		if c.fake != nil && c.trouble == failingCalls && rand.IntN(2) == 0 {
			resume = c.fake.FailAll(anyOf(submittingCalls), cuda.ErrOutOfMemory)
		} else if c.fake != nil {
			resume = c.fake.Hang(anyOf(append(submittingCalls, cuda.EventQuery)))
		}
		time.Sleep(rand.N(100 * time.Microsecond))
		resume()
		if victim != nil && c.turns.Load() >= due {
			c.end(victim, &ending)
			victim = nil
		}
		select {
		case <-over:
			return
		case <-time.After(rand.N(100 * time.Microsecond)):
		}
	}
}

func (c *crowd) end(d *pool.Device, ending *sync.WaitGroup) {
	if c.trouble == faults || c.trouble == faultAndClose {
		ending.Go(func() { d.Fail(errWatchdog) })
	}
	if c.trouble == earlyClose || c.trouble == faultAndClose {
		ending.Go(func() { c.accept("Device.Close", d.Close()) })
	}
}

func (c *crowd) excuses(err error) bool {
	closed, lost := errors.Is(err, pool.ErrClosed), errors.Is(err, errWatchdog) && errors.Is(err, pool.ErrDeviceLost)
	return map[trouble]bool{
		failingCalls:  errors.Is(err, cuda.ErrOutOfMemory) || closed,
		faults:        lost,
		earlyClose:    closed,
		faultAndClose: lost || closed,
	}[c.trouble]
}

// accept reports whether a call succeeded. It may have failed only by the crowd's trouble.
func (c *crowd) accept(call string, err error) bool {
	if err != nil && !c.excuses(err) && !c.Failed() { // one failure spreads to many calls
		c.Errorf("%s: %v", call, err)
	}
	return err == nil
}

// submitted is accept for a call on a stream, which anyone may have closed.
func (c *crowd) submitted(s *seated, call string, err error) bool {
	closed := s.closing.Load() && errors.Is(err, pool.ErrClosed)
	return !closed && c.accept(call, err)
}

// finish checks that every mark ends, and stays as it was seen, and that nothing is left.
func (c *crowd) finish() {
	for _, claim := range c.claims {
		claim.wait(c)
	}
	for _, s := range c.seats {
		c.accept("Stream.Close", s.stream.Load().Close())
	}
	for _, q := range c.queues {
		check(c.Synchronize(q.borrower))
		check(q.Close())
	}
	for _, claim := range c.claims {
		claim.settle(c)
	}
	for _, call := range c.calls {
		if runs := call.runs.Load(); runs > 1 || runs == 1 && call.refused || runs == 0 && !call.refused && c.trouble == noTrouble {
			c.Errorf("a call (refused: %t) ran %d times", call.refused, runs)
		}
	}
	if c.work != nil {
		check(c.work.Close())
	}
	for _, d := range c.devices {
		if c.trouble == noTrouble {
			c.awaitIdleSignals(d)
		}
		c.accept("Device.Close", d.Close())
		if signals := d.Stats().Signals; signals != 0 && d.Err() == nil && c.trouble != failingCalls {
			c.Errorf("%s kept %d signals", d.Info().Name, signals)
		}
	}
	if c.fake == nil {
		return
	}
	audit := c.fake.Check
	if c.trouble != noTrouble && c.trouble != earlyClose {
		audit = c.fake.Violations // what the hardware may still write is kept
	}
	if err := audit(); err != nil {
		c.Error(err)
	}
}

// awaitIdleSignals waits, since the keeper may have a signal in hand.
func (c *crowd) awaitIdleSignals(d *pool.Device) {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		stats := d.Stats()
		if stats.Signals == stats.IdleSignals {
			return
		}
		if time.Since(began) > patience {
			c.Fatalf("%s has no stream and no event, but %d signals in use", d.Info().Name, stats.Signals-stats.IdleSignals)
		}
	}
}

func anyOf[T any](list []T) T { return list[rand.IntN(len(list))] }
