package queue_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

var cudaVariantNames = []string{"default", "native", "counter"}

// cudaDriver is a driver that tests run on.
type cudaDriver struct {
	name string
	rig  func(*testing.T) *cudatest.Rig
}

func cudaFakes() (drivers []cudaDriver) {
	for _, api := range []cuda.API{cuda.CUDA, cuda.HIP} {
		drivers = append(drivers, cudaDriver{"fake-" + api.String(), func(t *testing.T) *cudatest.Rig { return cudatest.FakeRig(t, api) }})
	}
	return drivers
}

// cudaDrivers returns the fakes and each real driver that has a GPU. If
// TIDEMARK_DEVICE names a real one, it returns that alone, and it must load.
func cudaDrivers(t *testing.T) []cudaDriver {
	drivers := cudaFakes()
	for _, api := range []cuda.API{cuda.CUDA, cuda.HIP} {
		driver, err := cuda.Load(api)
		if err == nil {
			_, err = driver.Device(0)
		}
		loaded := cudaDriver{api.String(), func(t *testing.T) *cudatest.Rig { return cudatest.NewRig(t, driver) }}
		if strings.HasPrefix(os.Getenv("TIDEMARK_DEVICE"), api.String()) {
			cudaCheck(t, err)
			return []cudaDriver{loaded}
		}
		if err == nil {
			drivers = append(drivers, loaded)
		}
	}
	return drivers
}

// cudaTest is one test on one variant of one driver.
type cudaTest struct {
	*testing.T
	rig     *cudatest.Rig
	variant string
	ctx     context.Context // ends a wait that would hang
}

func cudaEach(t *testing.T, drivers []cudaDriver, test func(cudaTest)) {
	for _, driver := range drivers {
		for _, variant := range cudaVariantNames {
			t.Run(driver.name+"/"+variant, func(t *testing.T) { test(newCUDATest(t, driver.rig(t), variant)) })
		}
	}
}

func newCUDATest(t *testing.T, rig *cudatest.Rig, variant string) cudaTest {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return cudaTest{t, rig, variant, ctx}
}

func cudaCheck(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func cudaErr[T any](_ T, err error) error { return err }

func (t cudaTest) check(errs ...error) {
	t.Helper()
	cudaCheck(t.T, errs...)
}

func (t cudaTest) want(what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s gave %v, want %v", what, err, want)
	}
}

func (t cudaTest) isHIP5() bool {
	version, err := t.rig.Version()
	t.check(err)
	return t.rig.API() == cuda.HIP && version < 60000000
}

func (t cudaTest) tryOpen(gpu int, native cuda.ContextHandle) (*pool.Device, error) {
	adapter, err := queue.OpenDriver(t.rig.Driver, gpu, queue.Config{Variant: t.variant, Context: uintptr(native)})
	if err != nil {
		return nil, err
	}
	return pool.NewDevice(adapter, pool.Config{})
}

// open opens the rig's context. Open it after the native objects that it will borrow.
func (t cudaTest) open() *pool.Device {
	t.Helper()
	d, err := t.tryOpen(int(t.rig.GPU), t.rig.Handle)
	t.check(err)
	t.Cleanup(func() { t.check(d.Close()) })
	return d
}

func (t cudaTest) stream(d *pool.Device) (*pool.Stream, cuda.Stream) {
	t.Helper()
	s, err := d.NewStream()
	t.check(err)
	return s, cuda.Stream(s.Native())
}

func (t cudaTest) event(d *pool.Device, flags pool.Flags) pool.Event {
	t.Helper()
	e, err := d.NewEvent(flags)
	t.check(err)
	return e
}

func (t cudaTest) mark(s *pool.Stream) pool.Mark {
	t.Helper()
	m, err := s.Mark()
	t.check(err)
	return m
}

func (t cudaTest) wantDone(m pool.Mark, want bool) {
	t.Helper()
	if done, err := m.Query(); done != want || err != nil {
		t.Fatalf("mark %d: done %v, %v; want %v", m.Seq(), done, err, want)
	}
}

func (t cudaTest) wantWord(word int, want uint64) {
	t.Helper()
	if got := t.rig.Load(word); got != want {
		t.Fatalf("word %d is %d, want %d", word, got, want)
	}
}

// poll only queries, until the mark is done or has failed.
func (t cudaTest) poll(m pool.Mark) error {
	for ; t.ctx.Err() == nil; time.Sleep(50 * time.Microsecond) {
		if done, err := m.Query(); done || err != nil {
			return err
		}
	}
	return t.ctx.Err()
}

func (t cudaTest) eventually(what string, holds func() bool) {
	t.Helper()
	for ; !holds(); time.Sleep(time.Millisecond) {
		if t.ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// cudaElsewhere runs fn on another goroutine.
func cudaElsewhere(fn func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- fn() }()
	return result
}

func onFakeCUDA(t *testing.T) cudaTest {
	return newCUDATest(t, cudatest.FakeRig(t, cuda.CUDA), "native")
}

func cudaSignalsInUse(d *pool.Device) int64 {
	stats := d.Stats()
	return stats.Signals - stats.IdleSignals
}
