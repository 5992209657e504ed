package queue_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/hw/standin/amd/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// An hsaTest is one test on one variant, over the stand-in.
type hsaTest struct {
	*testing.T
	*control.StandIn
	variant string
	ctx     context.Context // ends a wait that would hang
}

func newHSATest(t *testing.T, variant string) hsaTest {
	if os.Getenv("TIDEMARK_HSA_INCLUDE") == "" {
		t.Skip("needs hw/standin/run hsa")
	}
	standIn, err := control.Load()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return hsaTest{t, standIn, variant, ctx}
}

func hsaEach(t *testing.T, test func(hsaTest)) {
	newHSATest(t, "")
	for _, variant := range []string{"default", "signal", "counter", "api"} {
		t.Run(variant, func(t *testing.T) { test(newHSATest(t, variant)) })
	}
}

// inOwnProcess reports whether this is a process made for the test alone. If not, it runs one.
func (t hsaTest) inOwnProcess(env ...string) bool {
	t.Helper()
	if t.isChild() {
		return true
	}
	if output, err := t.child(env...); err != nil || !strings.Contains(output, "--- PASS: "+t.Name()) {
		t.Errorf("%v:\n%s", err, output)
	}
	return false
}

func (hsaTest) isChild() bool { return os.Getenv("TIDEMARK_TEST_CHILD") != "" }

func (t hsaTest) child(env ...string) (string, error) {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.ctx, os.Args[0], "-test.v", "-test.run="+pattern)
	child.Env = append(append(os.Environ(), env...), "TIDEMARK_TEST_CHILD=1")
	output, err := child.CombinedOutput()
	return string(output), err
}

func (t hsaTest) check(errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func (t hsaTest) want(what string, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("%s: got %v, want %v", what, err, target)
		}
	}
}

func (t hsaTest) tryOpen(config pool.Config) (*pool.Device, error) {
	adapter, err := queue.Open("hsa:0", queue.Config{Variant: t.variant})
	if err != nil {
		return nil, err
	}
	return pool.NewDevice(adapter, config)
}

func (t hsaTest) open() *pool.Device {
	t.Helper()
	d, err := t.tryOpen(pool.Config{})
	t.check(err)
	t.Cleanup(func() { t.check(d.Close()) })
	return d
}

func (t hsaTest) stream(d *pool.Device, options ...pool.StreamOption) *pool.Stream {
	t.Helper()
	s, err := d.NewStream(options...)
	t.check(err)
	return s
}

func (t hsaTest) mark(s *pool.Stream, flags ...pool.Flags) pool.Mark {
	t.Helper()
	m, err := s.Mark(flags...)
	t.check(err)
	return m
}

// nativeQueue must be called before the device that borrows it is opened, so that it outlives it.
func (t hsaTest) nativeQueue() *hsa.Queue {
	t.Helper()
	native, err := t.Runtime.NewQueue(t.GPU.Agent, 64, func(status hsa.Status) { t.Error(status) })
	t.check(err)
	t.Cleanup(func() { t.check(t.Runtime.DestroyQueue(native)) })
	return native
}

func (t hsaTest) wantPending(what string, m pool.Mark) {
	t.Helper()
	time.Sleep(5 * time.Millisecond)
	if done, err := m.Query(); done || err != nil {
		t.Fatalf("%s: done is %v, error %v", what, done, err)
	}
}

// An hsaKernel runs until it is let go, and then writes its result.
type hsaKernel struct {
	work         control.Work
	free, result uint64
}

// hsaKernels keeps kernels from the collector, since they may outlast their test.
var hsaKernels []*hsaKernel

func (t hsaTest) heldKernel() *hsaKernel {
	k := new(hsaKernel)
	k.work = control.Work{Until: &k.free, Target: &k.result, Value: 1}
	hsaKernels = append(hsaKernels, k)
	t.Cleanup(k.letGo)
	return k
}

func (k *hsaKernel) letGo()    { atomic.StoreUint64(&k.free, 1) }
func (k *hsaKernel) ran() bool { return atomic.LoadUint64(&k.result) == 1 }
