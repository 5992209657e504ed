package cudatest

import (
	"slices"

	"github.com/tidemark/tidemark/hw/cuda"
)

type capture struct {
	id             uint64
	mode           cuda.CaptureMode
	thread         cuda.Thread
	origin         *stream
	streams        []*stream
	nodes          []node
	invalid, ended bool
}

// A node is an operation, or an external record or wait.
type node struct {
	operation
	records, awaits *event
	follows         []int
}

// A graph holds its nodes in the order of replay.
type graph struct{ nodes []node }

func (*graph) kind() Kind { return Graphs }

// require invalidates the capture when it refuses.
func (c *capture) require(condition bool, otherwise cuda.Code) {
	c.invalid = c.invalid || !condition
	require(condition, otherwise)
}

// unsafeCall refuses a call that the modes of a capture and of this thread forbid.
func (f *Fake) unsafeCall() {
	if len(f.captures) == 0 {
		return
	}
	t := f.thread()
	for _, c := range f.captures {
		own := c.thread == t.id && c.mode != cuda.CaptureRelaxed && t.mode != cuda.CaptureRelaxed
		global := c.mode == cuda.CaptureGlobal && t.mode == cuda.CaptureGlobal
		c.require(!own && !global, cuda.ErrCaptureUnsupported)
	}
}

// implicitCapture is a capture that work on s would have to wait for: the
// legacy stream follows every stream that is not non-blocking.
func (f *Fake) implicitCapture(s *stream) *capture {
	blocking := func(other *stream) bool { return other.context == s.context && other.flags == 0 }
	for _, c := range f.captures {
		if s == s.context.legacy && slices.ContainsFunc(c.streams, blocking) {
			return c
		}
	}
	return nil
}

// target resolves a stream that is given work.
func (f *Fake) target(handle uintptr) *stream {
	s := f.stream(handle)
	if c := f.implicitCapture(s); c != nil {
		c.require(false, cuda.ErrCaptureImplicit)
	}
	require(s.capture == nil || !s.capture.invalid, cuda.ErrCaptureInvalidated)
	return s
}

func (f *Fake) captureInfo(a cuda.Args) {
	s, status := f.stream(a[0]), cuda.CaptureNone
	require(f.implicitCapture(s) == nil, cuda.ErrCaptureImplicit)
	switch {
	case s.capture == nil:
	case s.capture.invalid:
		status = cuda.CaptureInvalidated
	default:
		if status = cuda.CaptureActive; a[2] != 0 {
			put(a[2], s.capture.id)
		}
	}
	put(a[1], int32(status))
}

func (f *Fake) beginCapture(a cuda.Args) {
	s := f.stream(a[0])
	require(s != s.context.legacy, cuda.ErrCaptureUnsupported)
	require(s.capture == nil, cuda.ErrIllegalState)
	c := &capture{id: uint64(f.calls[cuda.StreamBeginCapture]), mode: cuda.CaptureMode(a[1]), thread: cuda.CurrentThread(), origin: s}
	f.captures = append(f.captures, c)
	s.join(c, nil)
}

// join makes the stream part of c, with its later nodes behind those given.
func (s *stream) join(c *capture, nodes []int) {
	if s.capture == nil {
		s.capture, s.tail, c.streams = c, nil, append(c.streams, s)
	}
	s.capture.require(s.capture == c, cuda.ErrCaptureMerge)
	s.tail = slices.Concat(s.tail, nodes)
}

func (s *stream) addNode(n node) {
	n.follows, s.tail = s.tail, []int{len(s.capture.nodes)}
	s.capture.nodes = append(s.capture.nodes, n)
}

func (f *Fake) endCapture(a cuda.Args) {
	s := f.stream(a[0])
	c := s.capture
	require(c != nil, cuda.ErrIllegalState)
	c.require(c.origin == s, cuda.ErrCaptureUnmatched)
	c.require(c.mode == cuda.CaptureRelaxed || c.thread == cuda.CurrentThread(), cuda.ErrCaptureWrongThread)
	c.ended = true
	f.captures = slices.DeleteFunc(f.captures, func(other *capture) bool { return other == c })
	for _, member := range c.streams {
		member.capture = nil
	}
	require(!c.invalid, cuda.ErrCaptureInvalidated)
	order := c.ancestors(s.tail, make([]bool, len(c.nodes)), nil)
	require(len(order) == len(c.nodes), cuda.ErrCaptureUnjoined)
	put(a[1], f.add(&graph{order}))
}

// ancestors appends the given nodes, each after all that it follows. It takes
// the newest first, so that a missing edge changes the outcome of a replay.
func (c *capture) ancestors(nodes []int, seen []bool, order []node) []node {
	for _, i := range slices.Backward(slices.Sorted(slices.Values(nodes))) {
		if !seen[i] {
			seen[i] = true
			order = append(c.ancestors(c.nodes[i].follows, seen, order), c.nodes[i])
		}
	}
	return order
}

func (f *Fake) launchGraph(a cuda.Args) {
	g, s := lookup[*graph](f, a[0]), f.target(a[1])
	require(s.capture == nil, cuda.ErrCaptureUnsupported)
	for _, n := range g.nodes {
		switch {
		case n.records != nil && n.records.destroyed, n.awaits != nil && n.awaits.destroyed:
			f.violate("a graph was launched after one of its events was destroyed")
		case n.records != nil:
			f.recordNow(n.records, s)
		case n.awaits != nil:
			f.waitNow(s, n.awaits)
		default:
			f.submit(s, n.operation)
		}
	}
}
