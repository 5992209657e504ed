package cudatest

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
)

// QueueDepth is how many operations a stream takes before its submitter waits.
const QueueDepth = 1020

const greatestPriority = -5

type stream struct {
	context  *context
	flags    cuda.StreamFlags
	priority int32

	queue               []operation // a ring, made on first use
	submitted, finished uint64
	running             bool
	stuck               int    // submitters that wait for room
	serve               func() // bound once, so that starting it does not allocate

	capture *capture
	tail    []int // the nodes that the next captured one follows
}

func (*stream) kind() Kind { return Streams }

// A point is reached when its stream has finished that many operations.
type point struct {
	stream *stream
	count  uint64
}

func (p point) reached() bool { return p.stream == nil || p.stream.finished >= p.count }

func (s *stream) end() point { return point{s, s.submitted} }

// An operation runs with the lock held, except while it waits.
type operation struct {
	run   func(*Fake, *stream, *operation)
	args  [4]uint64
	after point
	event *event
}

func (f *Fake) newStream(c *context) *stream {
	s := &stream{context: c}
	s.serve = func() { f.serve(s) }
	return s
}

// stream resolves a handle. The default streams are those of the current context.
func (f *Fake) stream(handle uintptr) *stream {
	if !cuda.Stream(handle).IsDefault() {
		s := lookup[*stream](f, handle)
		s.context.healthy()
		return s
	}
	c := f.current().healthy()
	if cuda.Stream(handle) != cuda.PerThreadStream {
		return c.legacy
	}
	id := cuda.CurrentThread()
	if c.perThread[id] == nil {
		c.perThread[id] = f.newStream(c)
	}
	return c.perThread[id]
}

func (f *Fake) createStream(a cuda.Args) {
	s := f.newStream(f.current().healthy())
	s.flags, s.priority = cuda.StreamFlags(a[1]), min(max(int32(a[2]), greatestPriority), 0)
	put(a[0], f.add(s))
}

func (f *Fake) destroyStream(a cuda.Args) {
	s := lookup[*stream](f, a[0])
	delete(f.objects, a[0])
	s.context.healthy()
}

// observed resolves a stream that the host asks about.
func (f *Fake) observed(handle uintptr) *stream {
	s := f.target(handle)
	if s.capture != nil {
		s.capture.require(false, cuda.ErrCaptureUnsupported)
	}
	f.unsafeCall()
	return s
}

func (f *Fake) queryStream(a cuda.Args) cuda.Code {
	s := f.observed(a[0])
	f.outwaitSubmitters(s)
	return readiness(s.end())
}

// outwaitSubmitters is the stream's lock, which NVIDIA's driver holds while it waits for room.
func (f *Fake) outwaitSubmitters(s *stream) {
	for f.api == cuda.CUDA && s.stuck > 0 {
		f.progress.Wait()
	}
	s.context.healthy()
}

func (f *Fake) synchronizeStream(a cuda.Args) {
	s := f.observed(a[0])
	f.await(s.context, s.end())
	s.context.healthy()
}

func readiness(p point) cuda.Code {
	if p.reached() {
		return cuda.Success
	}
	return cuda.ErrNotReady
}

// await returns when p is reached or c has faulted. A fault at p spreads to c.
func (f *Fake) await(c *context, p point) {
	for !p.reached() && c.fault == cuda.Success {
		if code := p.stream.context.fault; code != cuda.Success {
			f.fault(c, code)
			return
		}
		f.progress.Wait()
	}
}

func (f *Fake) submit(s *stream, op operation) {
	if s.capture != nil {
		s.addNode(node{operation: op})
		return
	}
	for s.submitted-s.finished == QueueDepth {
		s.stuck++
		f.await(s.context, point{s, s.finished + 1})
		s.stuck--
		f.progress.Broadcast()
		s.context.healthy()
	}
	if s.queue == nil {
		s.queue = make([]operation, QueueDepth)
	}
	s.queue[s.submitted%QueueDepth] = op
	s.submitted++
	if !s.running {
		s.running = true
		s.context.running++
		go s.serve()
	}
}

// serve ends with the stream's work, so an idle fake has no goroutines.
func (f *Fake) serve(s *stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for s.finished < s.submitted && s.context.fault == cuda.Success {
		op := &s.queue[s.finished%QueueDepth]
		if op.run(f, s, op); s.context.fault == cuda.Success {
			s.finished++
		}
		f.progress.Broadcast()
	}
	s.running = false
	s.context.running--
	f.progress.Broadcast()
}

// DropValueOps makes the GPUs ones that cannot write or wait for a value.
func (f *Fake) DropValueOps() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.noValueOps = true
}

// hasValueOps answers the one attribute that the bindings ask for.
func (f *Fake) hasValueOps(a cuda.Args) {
	if put(a[0], int32(1)); f.noValueOps {
		put(a[0], int32(0))
	}
}

func (f *Fake) writeValue(a cuda.Args) {
	f.submitValue(a, func(f *Fake, s *stream, op *operation) {
		if word := f.word(s, op.args[0]); word != nil {
			atomic.StoreUint64(word, op.args[1])
		}
	})
}

func (f *Fake) waitValue(a cuda.Args) {
	f.submitValue(a, func(f *Fake, s *stream, op *operation) {
		for start := time.Now(); s.context.fault == cuda.Success; {
			if word := f.word(s, op.args[0]); word == nil || int64(atomic.LoadUint64(word)-op.args[1]) >= 0 {
				return
			}
			f.pause(min(time.Since(start)/8, 10*time.Millisecond))
		}
	})
}

func (f *Fake) submitValue(a cuda.Args, run func(*Fake, *stream, *operation)) {
	s := f.target(a[0])
	require(!f.noValueOps, cuda.ErrNotSupported)
	require(a[1]%8 == 0 && f.resolve(a[1], 8) != nil && a[3] == 0, cuda.ErrInvalidValue)
	f.submit(s, operation{run: run, args: [4]uint64{uint64(a[1]), uint64(a[2])}})
}

// pause lets others run for about d. Go's timers are too coarse for a short one.
func (f *Fake) pause(d time.Duration) {
	f.unlocked(func() {
		if d < 50*time.Microsecond {
			runtime.Gosched()
		} else {
			time.Sleep(d)
		}
	})
}
