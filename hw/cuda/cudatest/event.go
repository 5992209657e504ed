package cudatest

import (
	"slices"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
)

const external = 1

type event struct {
	context   *context
	flags     cuda.EventFlags
	destroyed bool

	at    point // of the latest recording; zero before the first
	stamp time.Time

	capture  *capture // not nil if the latest recording was captured
	tail     []int    // the nodes that it then stands for
	external bool     // it also became a node, and outside that capture at still counts
}

func (*event) kind() Kind { return Events }

func (e *event) timed() bool { return e.flags&cuda.EventDisableTiming == 0 }

func (f *Fake) event(handle uintptr) *event {
	e := lookup[*event](f, handle)
	e.context.healthy()
	return e
}

func (f *Fake) createEvent(a cuda.Args) {
	flags, known := cuda.EventFlags(a[1]), cuda.EventBlockingSync|cuda.EventDisableTiming
	if f.api == cuda.HIP {
		known |= cuda.EventNoSystemFence | cuda.EventReleaseToDevice | cuda.EventReleaseToSystem
	}
	require(flags&^known == 0, cuda.ErrInvalidValue)
	c := f.current()
	for f.api == cuda.CUDA && c.recording > 0 {
		f.progress.Wait()
	}
	put(a[0], f.add(&event{context: c.healthy(), flags: flags}))
}

func (f *Fake) destroyEvent(a cuda.Args) {
	e := lookup[*event](f, a[0])
	delete(f.objects, a[0])
	e.destroyed = true
	e.context.healthy()
}

func (f *Fake) record(a cuda.Args) {
	e, s := f.event(a[0]), f.target(a[1])
	require(e.context == s.context, cuda.ErrInvalidHandle)
	switch {
	case a[2] == external:
		require(s.capture != nil, cuda.ErrIllegalState)
		s.addNode(node{records: e})
		e.capture, e.tail, e.external = s.capture, s.tail, true
	case s.capture != nil:
		e.capture, e.tail, e.external = s.capture, s.tail, false
	default:
		f.recordNow(e, s)
	}
}

// recordNow sends the stream nothing for an untimed event, as CUDA does.
func (f *Fake) recordNow(e *event, s *stream) {
	if f.outwaitSubmitters(s); e.timed() {
		s.context.recording++
		defer func() { s.context.recording--; f.progress.Broadcast() }()
		f.submit(s, operation{event: e, run: func(_ *Fake, s *stream, op *operation) {
			if op.event.at == (point{s, s.finished + 1}) {
				op.event.stamp = time.Now()
			}
		}})
	}
	e.at, e.capture = s.end(), nil
}

func (f *Fake) waitEvent(a cuda.Args) {
	s, e := f.target(a[0]), f.event(a[1])
	switch {
	case a[2] == external:
		require(s.capture != nil, cuda.ErrIllegalState)
		s.addNode(node{awaits: e})
	case e.capture != nil && (!e.external || s.capture == e.capture):
		require(!e.capture.ended, cuda.ErrInvalidValue)
		s.join(e.capture, e.tail)
	case s.capture != nil:
		s.capture.require(false, cuda.ErrCaptureIsolation)
	default:
		require(f.hipCapture(e) == nil, cuda.ErrCaptureIsolation)
		f.waitNow(s, e)
	}
}

func (f *Fake) waitNow(s *stream, e *event) {
	if !e.at.reached() {
		f.submit(s, operation{after: e.at, run: func(f *Fake, s *stream, op *operation) { f.await(s.context, op.after) }})
	}
}

// hipCapture is the capture that HIP takes e to belong to: that of its stream,
// even if e was recorded before it began.
func (f *Fake) hipCapture(e *event) *capture {
	if f.api != cuda.HIP || e.at.stream == nil {
		return nil
	}
	return e.at.stream.capture
}

// uncaptured resolves an event that the host asks about.
func (f *Fake) uncaptured(handle uintptr) *event {
	e := f.event(handle)
	if e.capture != nil && !e.external {
		require(!e.capture.ended, cuda.ErrInvalidValue)
		e.capture.require(false, cuda.ErrCapturedEvent)
	}
	return e
}

func (f *Fake) observedEvent(handle uintptr) *event {
	e := f.uncaptured(handle)
	if under := f.hipCapture(e); under != nil {
		under.require(false, cuda.ErrCapturedEvent)
	}
	f.unsafeCall()
	return e
}

func (f *Fake) queryEvent(a cuda.Args) cuda.Code { return readiness(f.observedEvent(a[0]).at) }

func (f *Fake) synchronizeEvent(a cuda.Args) {
	e := f.observedEvent(a[0])
	f.await(e.context, e.at)
	if e.destroyed {
		f.violate("an event was destroyed under a thread that waited for it")
	}
	e.context.healthy()
}

func (f *Fake) elapsed(a cuda.Args) cuda.Code {
	start, end := f.uncaptured(a[1]), f.uncaptured(a[2])
	both := []*event{start, end}
	require(!slices.ContainsFunc(both, func(e *event) bool { return !e.timed() || e.at.stream == nil }), cuda.ErrInvalidHandle)
	require(start.context == end.context, cuda.ErrInvalidHandle)
	if !start.at.reached() || !end.at.reached() {
		return cuda.ErrNotReady
	}
	put(a[0], float32(end.stamp.Sub(start.stamp).Seconds()*1000))
	return cuda.Success
}
