package cudatest

import (
	"slices"
	"sync"

	"github.com/tidemark/tidemark/hw/cuda"
)

// An injection is consulted, with the lock held, before each of its calls.
type injection struct {
	call   cuda.Call
	action func()
}

func (f *Fake) inject(call cuda.Call) {
	for _, i := range f.injections {
		if i.call == call {
			i.action()
		}
	}
}

// intercept never changes the old list, which a hanging call may be walking.
func (f *Fake) intercept(call cuda.Call, action func()) (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	added := &injection{call, action}
	f.injections = append(slices.Clip(f.injections), added)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.injections = slices.DeleteFunc(slices.Clone(f.injections), func(i *injection) bool { return i == added })
	}
}

// FailNth makes the nth such call from now, counted from 1, do nothing and
// return code. The result tells whether that has happened yet.
func (f *Fake) FailNth(call cuda.Call, n int, code cuda.Code) (fired func() bool) {
	f.intercept(call, func() {
		n--
		require(n != 0, code)
	})
	return func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return n <= 0
	}
}

// FailAll makes every such call return code, until stop.
func (f *Fake) FailAll(call cuda.Call, code cuda.Code) (stop func()) {
	return f.intercept(call, func() { require(false, code) })
}

// Hang makes every such call block until resume. Other calls go on.
func (f *Fake) Hang(call cuda.Call) (resume func()) {
	resumed := make(chan struct{})
	stop := f.intercept(call, func() { f.unlocked(func() { <-resumed }) })
	return sync.OnceFunc(func() {
		stop()
		close(resumed)
	})
}

// Fault stops all work in every context, as a kernel's fault does in its own.
// Later calls on their streams and events return code.
func (f *Fake) Fault(code cuda.Code) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, o := range f.objects {
		if c, ok := o.(*context); ok {
			f.fault(c, code)
		}
	}
}

func (f *Fake) fault(c *context, code cuda.Code) {
	if c.fault == cuda.Success {
		c.fault = code
	}
	f.progress.Broadcast()
}

func (f *Fake) unlocked(fn func()) {
	f.mu.Unlock()
	defer f.mu.Lock()
	fn()
}
