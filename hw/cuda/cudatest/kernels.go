package cudatest

import (
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/ffi"
)

type module struct {
	context *context
	source  string
}

func (*module) kind() Kind { return Modules }

type kernel struct {
	params int
	run    func(*Fake, *stream, *operation)
	module uintptr
}

func (*kernel) kind() Kind { return unowned }

// Kernels store atomically, so that a test may look at a word too early and
// fail by its own check.
var known = map[string]kernel{
	"empty": {run: func(*Fake, *stream, *operation) {}},
	"spin":  {params: 1, run: (*Fake).delay},
	"store": {params: 3, run: func(f *Fake, s *stream, op *operation) {
		f.delay(s, op)
		if word := f.word(s, op.args[1]); word != nil {
			atomic.StoreUint64(word, op.args[2])
		}
	}},
	"accumulate": {params: 4, run: func(f *Fake, s *stream, op *operation) {
		f.delay(s, op)
		if word, source := f.word(s, op.args[1]), f.word(s, op.args[2]); word != nil && source != nil {
			atomic.StoreUint64(word, atomic.LoadUint64(source)+op.args[3])
		}
	}},
	"saxpy": {params: 4, run: func(f *Fake, s *stream, op *operation) {
		n, a := uint64(uint32(op.args[0])), math.Float32frombits(uint32(op.args[1]))
		x, y := access[float32](f, s, op.args[2], n), access[float32](f, s, op.args[3], n)
		for i := range min(len(x), len(y)) {
			y[i] += a * x[i]
		}
	}},
	"fault": {params: 1, run: func(f *Fake, s *stream, op *operation) {
		f.delay(s, op)
		f.fault(s.context, cuda.ErrLaunchFailed)
	}},
}

// delay takes as many nanoseconds as the kernel's first parameter says.
func (f *Fake) delay(s *stream, op *operation) {
	end := time.Now().Add(time.Duration(op.args[0]))
	for left := time.Until(end); left > 0 && s.context.fault == cuda.Success; left = time.Until(end) {
		f.pause(min(left, 20*time.Millisecond))
	}
}

func stringAt(address uintptr) string {
	var size uintptr
	for *ffi.Pointer[byte](address + size) != 0 {
		size++
	}
	return string(bytesAt(address, size))
}

func (f *Fake) loadModule(a cuda.Args) {
	f.unsafeCall()
	m := &module{f.current().healthy(), stringAt(a[1])}
	require(strings.Contains(m.source, ".version"), cuda.ErrInvalidImage)
	put(a[0], f.add(m))
}

func (f *Fake) getFunction(a cuda.Args) {
	name := stringAt(a[2])
	k, found := known[name]
	require(found && strings.Contains(lookup[*module](f, a[1]).source, ".entry "+name+"("), cuda.ErrNotFound)
	k.module = a[1]
	put(a[0], f.add(&k))
}

func (f *Fake) launch(a cuda.Args) {
	k, s := lookup[*kernel](f, a[0]), f.target(a[8])
	require(lookup[*module](f, k.module).context == s.context, cuda.ErrInvalidHandle)
	require(a[1] > 0 && a[4] > 0 && a[4] <= 1024, cuda.ErrInvalidValue)
	op := operation{run: k.run}
	for i := range k.params {
		op.args[i] = *ffi.Pointer[uint64](uintptr(*ffi.Pointer[uint64](a[9] + uintptr(8*i))))
	}
	f.submit(s, op)
}
