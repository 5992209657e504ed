package proof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"go.uber.org/atomic"
	"pgregory.net/rapid"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

// TestModel runs random programs on two devices. TIDEMARK_DEVICE replaces the
// usual pairs by each variant of that device, with cpu.
func TestModel(t *testing.T) {
	cpu := targets.For("cpu", "")
	pairs := map[string][2]queuetest.Target{}
	if name := os.Getenv("TIDEMARK_DEVICE"); name != "" {
		for _, variant := range variantsWithoutStalls(t, name) {
			pairs[name+"/"+variant] = [2]queuetest.Target{targets.For(name, variant), cpu}
		}
	} else {
		fake := cudatest.New(cuda.CUDA)
		t.Cleanup(func() { check(fake.Violations()) })
		pairs["cpu"] = [2]queuetest.Target{cpu, targets.For("cpu", "signal")}
		pairs["fake-cuda/default"] = [2]queuetest.Target{targets.CUDA(fake.Driver(), 0, "default"), cpu}
		pairs["fake-cuda/native+counter"] = [2]queuetest.Target{targets.CUDA(fake.Driver(), 0, "native"), targets.CUDA(fake.Driver(), 0, "counter")}
	}
	for name, pair := range pairs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !hasGates(pair[0]) {
				t.Skip("the model needs gates")
			}
			rapid.Check(t, func(t *rapid.T) {
				p := newProgram(t, pair)
				t.Repeat(rapid.StateMachineActions(p))
				p.finish(t)
			})
		})
	}
}

// A program does each action both to the devices and to the model.
type program struct {
	graph
	devices [2]*device
	streams []*stream
	points  []*point
	gates   []*gate
	calls   []*call
	events  []*event
	watches []*watch
	clock   atomic.Int64 // ticks once for each call that runs
}

type device struct {
	*pool.Device
	fault          error // what it fails with, if it does
	failed, closed bool
}

type stream struct {
	*pool.Stream
	*lane
}

type point struct {
	*step
	mark    pool.Mark
	settled bool  // an outcome has been seen
	err     error // that outcome
}

type gate struct {
	pool.Gate
	*step
}

type call struct {
	*step
	runs, tick atomic.Int64
}

type event struct {
	pool.Event
	device    int // -1 until it binds
	timed     bool
	released  bool
	recording *point
}

type watch struct {
	*point
	results chan error
}

func newProgram(t *rapid.T, pair [2]queuetest.Target) *program {
	p := new(program)
	t.Cleanup(p.abandon)
	for i, target := range pair {
		config := pool.Config{Limits: pool.Limits{IdleSignals: 1}}
		p.devices[i] = &device{Device: must(target.Open(config)), fault: fmt.Errorf("a fault of device %d", i)}
	}
	for _, device := range []int{0, 0, 1, rapid.IntRange(0, 1).Draw(t, "device")} {
		p.addStream(t, device)
	}
	return p
}

func (p *program) addStream(t *rapid.T, device int) {
	l := &lane{id: len(p.streams), device: device, depth: rapid.SampledFrom([]int{8, 16, 32}).Draw(t, "depth")}
	p.streams = append(p.streams, &stream{must(p.devices[device].NewStream(pool.WithDepth(l.depth))), l})
	p.add(l, &step{})
}

// fatalf adds the whole graph, since a failure that depends on timing cannot be replayed.
func (p *program) fatalf(t *rapid.T, format string, args ...any) {
	t.Helper()
	t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), p.describe())
}

// abandon cannot hang, whatever state a failed check left.
func (p *program) abandon() {
	for _, d := range p.devices {
		if d != nil {
			d.Fail(d.fault)
		}
	}
	for _, d := range p.devices {
		if d != nil {
			_ = d.Close()
		}
	}
}

// submitted adds a step, and checks that only a stream which has ended or is bound to fail refused it.
func (p *program) submitted(t *rapid.T, s *stream, next *step, err error) *step {
	p.add(s.lane, next)
	if err != nil && !next.explains(err) || err == nil && s.endedBy != nil {
		p.fatalf(t, "%v, which must %v, was answered with %v", next, next.fate, err)
	}
	return next
}

func (p *program) addPoint(t *rapid.T, at *step, mark pool.Mark) *point {
	for _, earlier := range p.points {
		if earlier.lane == at.lane && at.causes == nil && earlier.mark.Seq() > mark.Seq() {
			p.fatalf(t, "Seq fell from %d to %d at %v", earlier.mark.Seq(), mark.Seq(), at)
		}
	}
	p.points = append(p.points, &point{step: at, mark: mark})
	return p.points[len(p.points)-1]
}

// observe checks one result for a point against the model, and against what was seen before.
func (p *program) observe(t *rapid.T, at *point, done bool, err error) {
	if !at.allows(done, err) {
		p.fatalf(t, "%v must %v (%v), but gave %v, %v", at.step, at.fate, at.causes, done, err)
	}
	settled := done || err != nil
	if at.settled && (!settled || !errors.Is(err, at.err)) {
		p.fatalf(t, "%v had ended with %v, but now gave %v, %v", at.step, at.err, done, err)
	}
	if at.settled || !settled {
		return
	}
	at.settled, at.err = true, err
	if !done {
		return
	}
	history := ancestors(at.step)
	for _, c := range p.calls {
		if history[c.step] && c.runs.Load() == 0 {
			p.fatalf(t, "early completion: %v is done before the call at %v ran", at.step, c.step)
		}
	}
	for _, earlier := range p.points {
		if earlier.lane == at.lane && earlier.id < at.id && !earlier.settled {
			if p.query(t, earlier); !earlier.settled || earlier.err != nil {
				p.fatalf(t, "%v is done, but the earlier %v is not", at.step, earlier.step)
			}
		}
	}
}

func ancestors(of *step) map[*step]bool {
	found := map[*step]bool{}
	for next := of.needs(); len(next) > 0; next = next[1:] {
		if s := next[0]; !found[s] {
			found[s], next = true, append(next[:len(next):len(next)], s.needs()...)
		}
	}
	return found
}

func (p *program) query(t *rapid.T, at *point) {
	done, err := at.mark.Query()
	p.observe(t, at, done, err)
}

// await runs a wait for a point. One that need not end gets a context that has.
func (p *program) await(t *rapid.T, at *point, wait func(context.Context) error) {
	if at.fate == finishes || at.fate == fails {
		err := patiently(wait)
		p.observe(t, at, err == nil, err)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := wait(ctx); errors.Is(err, context.Canceled) {
		p.observe(t, at, false, nil)
	} else {
		p.observe(t, at, err == nil, err)
	}
}

// end settles streams that were just closed or failed. Unless they drained,
// the model leaves open how far each had come, and takes that from its marks.
func (p *program) end(t *rapid.T, cause error, drained bool, streams ...*stream) {
	for _, s := range streams {
		wasEnded := s.endedBy != nil
		s.endedBy = union(union(s.endedBy, s.last().causes), []error{cause})
		if wasEnded {
			continue
		}
		reached := -1
		for _, at := range p.points {
			if done, _ := at.mark.Query(); at.lane == s.lane && done {
				reached = at.id
			}
		}
		for _, step := range s.steps {
			step.end(step.fate == finishes && (drained || step.id <= reached))
		}
	}
	p.update()
	for _, at := range p.points {
		if at.final {
			p.query(t, at)
		}
	}
}

// Check runs after each action. It makes no call, so that lazy marks and watermarks stay behind.
func (p *program) Check(t *rapid.T) {
	for _, c := range p.calls {
		if runs := c.runs.Load(); runs > 1 || runs == 1 && !c.reached {
			p.fatalf(t, "the call at %v, which must %v, ran %d times", c.step, c.fate, runs)
		}
	}
	for _, w := range p.watches {
		if len(w.results) > 1 || len(w.results) == 1 && w.fate == blocked {
			p.fatalf(t, "an AfterFunc of %v, which must %v, ran %d times", w.step, w.fate, len(w.results))
		}
	}
}

// finish opens every gate, and checks that everything ends as the model says.
func (p *program) finish(t *rapid.T) {
	for _, g := range p.gates {
		p.open(g)
	}
	for _, w := range p.watches {
		p.await(t, w.point, func(ctx context.Context) error {
			select {
			case err := <-w.results:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	for _, at := range p.points {
		p.await(t, at, at.mark.Wait)
	}
	for i, d := range p.devices {
		p.closeDevice(t, i)
		if signals := d.Stats().Signals; signals != 0 && !d.failed {
			p.fatalf(t, "device %d kept %d signals", i, signals)
		}
	}
	p.Check(t)
	for _, c := range p.calls {
		history := ancestors(c.step)
		for _, earlier := range p.calls {
			if tick := c.tick.Load(); tick != 0 && history[earlier.step] && (earlier.tick.Load() == 0 || earlier.tick.Load() > tick) {
				p.fatalf(t, "the call at %v ran before the one at %v", c.step, earlier.step)
			}
		}
	}
}
