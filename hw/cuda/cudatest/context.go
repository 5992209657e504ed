package cudatest

import (
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/ffi"
)

type context struct {
	handle     uintptr
	gpu        int
	references int
	fault      cuda.Code
	running    int // streams with work
	recording  int // threads in a record that waits for room
	legacy     *stream
	perThread  map[cuda.Thread]*stream
}

func (c *context) kind() Kind {
	if c.references == 0 {
		return unowned
	}
	return Contexts
}

func (c *context) healthy() *context {
	require(c.fault == cuda.Success, c.fault)
	return c
}

type thread struct {
	id       cuda.Thread
	contexts []*context // the last is current
	mode     cuda.CaptureMode
}

func (f *Fake) thread() *thread {
	id := cuda.CurrentThread()
	if f.threads[id] == nil {
		f.threads[id] = &thread{id: id}
		if f.api == cuda.HIP {
			f.threads[id].contexts = []*context{f.primaries[0]}
		}
	}
	return f.threads[id]
}

func (f *Fake) current() *context {
	stack := f.thread().contexts
	require(len(stack) > 0, cuda.ErrInvalidContext)
	return stack[len(stack)-1]
}

func gpu(arg uintptr) int {
	require(arg < GPUs, cuda.ErrInvalidDevice)
	return int(arg)
}

func (f *Fake) newContext(gpu, references int) *context {
	c := &context{gpu: gpu, references: references, perThread: map[cuda.Thread]*stream{}}
	c.handle, c.legacy = f.add(c), f.newStream(c)
	return c
}

func (f *Fake) retainPrimary(a cuda.Args) {
	c := f.primaries[gpu(a[1])]
	c.references++
	put(a[0], c.handle)
}

func (f *Fake) releasePrimary(a cuda.Args) {
	c := f.primaries[gpu(a[0])]
	if c.references == 0 {
		panic(staleHandle(c.handle))
	}
	c.references--
}

func (f *Fake) createContext(a cuda.Args) {
	c := f.newContext(gpu(a[2]), 1)
	f.pushContext(cuda.Args{c.handle})
	put(a[0], c.handle)
}

func (f *Fake) destroyContext(a cuda.Args) {
	f.drain(lookup[*context](f, a[0]))
	delete(f.objects, a[0])
}

func (f *Fake) pushContext(a cuda.Args) {
	t := f.thread()
	t.contexts = append(t.contexts, lookup[*context](f, a[0]))
}

func (f *Fake) popContext(a cuda.Args) {
	put(a[0], f.current().handle)
	t := f.thread()
	t.contexts = t.contexts[:len(t.contexts)-1]
}

func (f *Fake) getContext(a cuda.Args) {
	put(a[0], uintptr(0))
	if len(f.thread().contexts) > 0 {
		put(a[0], f.current().handle)
	}
}

func (f *Fake) setDevice(a cuda.Args) { f.thread().contexts[0] = f.primaries[gpu(a[0])] }

func (f *Fake) exchangeMode(a cuda.Args) {
	t, mode := f.thread(), ffi.Pointer[cuda.CaptureMode](a[0])
	t.mode, *mode = *mode, t.mode
}

func (f *Fake) drain(c *context) {
	for c.running > 0 {
		f.progress.Wait()
	}
}
