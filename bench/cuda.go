package bench

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/kernels"
	"github.com/tidemark/tidemark/pool"
)

func init() {
	platforms["cuda"] = func(info pool.Info, index int) (*platform, error) {
		driver, err := cuda.Load(cuda.CUDA)
		if err != nil {
			return nil, err
		}
		return cudaPlatform(info, driver, index, bestCUDAEvents)
	}
}

// cudaPlatform holds the primary context, which the device, the peer and the kernels all share.
func cudaPlatform(info pool.Info, driver *cuda.Driver, index int, bind func(cudaEvents) (cudaBinding, error)) (*platform, error) {
	version, err := driver.Version()
	if err != nil {
		return nil, err
	}
	context, err := driver.PrimaryContext(index)
	if err != nil {
		return nil, err
	}
	set, err := kernels.Load(context)
	if err != nil {
		return nil, errors.Join(err, context.Close())
	}
	release := func() error { return errors.Join(set.Close(), context.Close()) }
	events := cudaEvents{context, cudaKernels{context, set}.launcher}
	peer, err := bind(events)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	api := func(*harness.Trial) cudaEventAPI { return peer.events }
	return &platform{
		info:   info,
		driver: fmt.Sprintf("CUDA %d.%d, peer called through %s", version/1000, version%1000/10, peer.through),
		launcher: func(t *harness.Trial, s *pool.Stream, k kernel) func() {
			return events.launcher(t, cuda.Stream(s.Native()), k)
		},
		synchronize: func(s *pool.Stream) { events.sync(cuda.Stream(s.Native())) },
		lend:        func(t *harness.Trial, _ *pool.Device) uintptr { return uintptr(events.newStream(t)) },
		peer:        pooledPeer(api),
		unpooled:    unpooledPeer(api),
		careful:     pooledPeer(func(*harness.Trial) cudaEventAPI { return carefulEvents{events} }),
		extend: func(c *catalog) {
			events.addFloors(c)
			peer.addFloors(c)
			if c.wide {
				events.addFeatures(c)
			}
		},
		close: release,
	}, nil
}

type cudaEventAPI = eventAPI[cuda.Event, cuda.Stream]

// A cudaBinding is one way to call the driver's events from Go.
type cudaBinding struct {
	through   string
	events    cudaEventAPI
	addFloors func(*catalog)
}

func puregoCUDAEvents(events cudaEvents) (cudaBinding, error) {
	return cudaBinding{"purego", events, func(*catalog) {}}, nil
}

// cudaKernels launches for every variant alike.
type cudaKernels struct {
	context *cuda.Context
	set     *kernels.Set
}

func (c cudaKernels) launcher(t *harness.Trial, s cuda.Stream, k kernel) func() {
	switch {
	case k.elements > 0:
		bytes := 4 * k.elements
		x := harness.Must(c.context.Alloc(2 * bytes))
		t.Cleanup(func() { harness.Check(errors.Join(c.context.SynchronizeStream(s), c.context.Free(x))) })
		return func() { harness.Check(c.set.Saxpy(s, uint32(k.elements), 0.5, x, x+cuda.DevicePtr(bytes))) }
	case k.length > 0:
		return func() { harness.Check(c.set.Spin(s, k.length)) }
	}
	return func() { harness.Check(c.set.Empty(s)) }
}

// cudaEvents is the events of CUDA or HIP, called through purego.
type cudaEvents struct {
	context *cuda.Context
	kernels func(*harness.Trial, cuda.Stream, kernel) func()
}

func (e cudaEvents) newStream(t *harness.Trial) cuda.Stream {
	s := harness.Must(e.context.NewStream(cuda.StreamNonBlocking, 0))
	t.Cleanup(func() { harness.Check(errors.Join(e.context.SynchronizeStream(s), e.context.DestroyStream(s))) })
	return s
}

func (e cudaEvents) launcher(t *harness.Trial, s cuda.Stream, k kernel) func() {
	return e.kernels(t, s, k)
}

// holder maps its word at the first gate, so that a stream with none costs only what the driver's does.
func (e cudaEvents) holder(t *harness.Trial, s cuda.Stream) func() func() {
	var (
		memory *cuda.HostMemory
		gates  uint64
	)
	return func() func() {
		if memory == nil {
			memory = e.mapWord(t, s)
		}
		gates++
		gate := gates
		harness.Check(e.context.WaitValue(s, memory.Address(0), gate))
		return func() { atomic.StoreUint64(&memory.Words[0], gate) }
	}
}

// mapWord returns a word of host memory that outlives the stream's work.
func (e cudaEvents) mapWord(t *harness.Trial, s cuda.Stream) *cuda.HostMemory {
	memory := harness.Own(t, harness.Must(e.context.NewHostMemory(1)))
	t.Cleanup(func() { e.sync(s) })
	return memory
}

func (e cudaEvents) sync(s cuda.Stream) { harness.Check(e.context.SynchronizeStream(s)) }

func cudaEventFlags(flags pool.Flags) (native cuda.EventFlags) {
	if flags&pool.Timing == 0 {
		native |= cuda.EventDisableTiming
	}
	if flags&pool.Blocking != 0 {
		native |= cuda.EventBlockingSync
	}
	return native
}

func (e cudaEvents) create(flags pool.Flags) cuda.Event {
	return harness.Must(e.context.NewEvent(cudaEventFlags(flags)))
}

func (e cudaEvents) destroy(event cuda.Event) { harness.Check(e.context.DestroyEvent(event)) }

func (e cudaEvents) record(event cuda.Event, s cuda.Stream) {
	harness.Check(e.context.Record(event, s))
}

func (e cudaEvents) poll(event cuda.Event, n int) (done bool) {
	for range n {
		done = harness.Must(e.context.QueryEvent(event))
	}
	return done
}

func (e cudaEvents) wait(event cuda.Event) { harness.Check(e.context.SynchronizeEvent(event)) }

func (e cudaEvents) block(s cuda.Stream, event cuda.Event) {
	harness.Check(e.context.WaitEvent(s, event))
}

func (e cudaEvents) elapsed(start, end cuda.Event) { harness.Must(e.context.Elapsed(start, end)) }

// addFloors adds one foreign call, and the least that an exact mark which is read by a load can cost.
func (e cudaEvents) addFloors(c *catalog) {
	for _, g := range c.goroutines(1, 4, 12) {
		if runtime.GOOS == "linux" {
			c.attach(rowsOf(g, "QueryDone", "QueryPending", "Record"), callFloor(g))
		}
		c.attach(rowsOf(g, "Allocator"), plain("floor-write", func(t *harness.Trial) {
			for range g {
				s := e.newStream(t)
				launch, word := e.launcher(t, s, kernel{}), e.mapWord(t, s).Address(0)
				t.Add(harness.Worker{Drain: func() { e.sync(s) }, Loop: each(func() {
					launch()
					harness.Check(e.context.WriteValue(s, word, 1))
				})})
			}
		}))
	}
}
