package cudatest

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/kernels"
)

// A Rig is a context with kernels and mapped memory, for one test.
type Rig struct {
	*cuda.Context
	Kernels *kernels.Set // nil on real HIP, which does not run PTX
	Memory  *cuda.HostMemory
	Fake    *Fake // nil on a GPU
}

// RigWords is the size of a rig's memory.
const RigWords = 1 << 14

// Each runs a subtest on a fake of each API, and on the first NVIDIA GPU if there is one.
func Each(t *testing.T, test func(*testing.T, *Rig)) {
	for _, api := range []cuda.API{cuda.CUDA, cuda.HIP} {
		t.Run("fake-"+api.String(), func(t *testing.T) { test(t, FakeRig(t, api)) })
	}
	if driver, err := cuda.Load(cuda.CUDA); err == nil {
		t.Run("gpu", func(t *testing.T) { test(t, NewRig(t, driver)) })
	}
}

// FakeRig returns a rig on a new fake. The test fails if it ends with a leak or a violation.
func FakeRig(t testing.TB, api cuda.API) *Rig {
	f := New(api)
	t.Cleanup(func() {
		if err := f.Check(); err != nil {
			t.Error(err)
		}
	})
	r := NewRig(t, f.Driver())
	r.Fake = f
	return r
}

// NewRig returns a rig in the primary context of the driver's first GPU.
func NewRig(t testing.TB, driver *cuda.Driver) *Rig {
	context, err := driver.PrimaryContext(0)
	own(t, err, func() error { return context.Close() })
	return RigIn(t, context)
}

// RigIn returns a rig in the given context.
func RigIn(t testing.TB, context *cuda.Context) *Rig {
	r := &Rig{Context: context}
	var err error
	if kernels.RunOn(context.Driver) {
		r.Kernels, err = kernels.Load(context)
		own(t, err, func() error { return r.Kernels.Close() })
	}
	r.Memory, err = context.NewHostMemory(RigWords)
	own(t, err, func() error { return r.Memory.Close() })
	return r
}

// own has the test free something at its end. After a fault, freeing fails too.
func own(t testing.TB, err error, free func() error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := free(); err != nil && cuda.CodeOf(err) != cuda.ErrLaunchFailed {
			t.Error(err)
		}
	})
}

// Stream returns a stream that lives as long as the test.
func (r *Rig) Stream(t testing.TB, flags cuda.StreamFlags) cuda.Stream {
	t.Helper()
	s, err := r.NewStream(flags, 0)
	own(t, err, func() error { return r.DestroyStream(s) })
	return s
}

// Event returns an event that lives as long as the test.
func (r *Rig) Event(t testing.TB, flags cuda.EventFlags) cuda.Event {
	t.Helper()
	e, err := r.NewEvent(flags)
	own(t, err, func() error { return r.DestroyEvent(e) })
	return e
}

// Graph captures what fn submits to s. The graph lives as long as the test.
func (r *Rig) Graph(t testing.TB, s cuda.Stream, mode cuda.CaptureMode, fn func()) cuda.GraphExec {
	t.Helper()
	g, err := r.Capture(s, mode, func() error { fn(); return nil })
	own(t, err, func() error { return r.DestroyGraphExec(g) })
	return g
}

// Shut holds the stream until open sets the given word, or the test ends.
func (r *Rig) Shut(t testing.TB, s cuda.Stream, word int) (open func()) {
	t.Helper()
	value := r.Load(word) + 1
	open = func() { atomic.CompareAndSwapUint64(&r.Memory.Words[word], value-1, value) }
	own(t, r.WaitValue(s, r.Address(word), value), func() error { open(); return nil })
	return open
}

// Store has the stream set a word of the rig's memory: by a kernel that first
// runs for delay or, where there are no kernels, at once.
func (r *Rig) Store(s cuda.Stream, delay time.Duration, word int, value uint64) error {
	if r.Kernels == nil {
		return r.WriteValue(s, r.Address(word), value)
	}
	return r.Kernels.Store(s, delay, r.Address(word), value)
}

// Load reads a word of the rig's memory.
func (r *Rig) Load(word int) uint64 { return atomic.LoadUint64(&r.Memory.Words[word]) }

// Address is where kernels see a word of the rig's memory.
func (r *Rig) Address(word int) cuda.DevicePtr { return r.Memory.Address(word) }

// Allocations is how often fn allocates, at best. The race detector makes
// sync.Pool drop items at random, so an average would say nothing there.
func Allocations(t testing.TB, fn func() error) float64 {
	t.Helper()
	fewest := math.Inf(1)
	for try := 0; try < 1000 && fewest > 0; try++ {
		fewest = min(fewest, testing.AllocsPerRun(1, func() {
			if err := fn(); err != nil {
				t.Fatal(err)
			}
		}))
	}
	return fewest
}
