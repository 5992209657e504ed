package bench

import "github.com/tidemark/tidemark/pool"

// A layer is an event layer under test, on one device. It and all that it makes
// live as long as their trial, which any error fails.
//
// A call through an interface costs more than some of the operations, so those
// take a count and repeat themselves.
type layer interface {
	newStream() stream
	// cycle acquires and releases an event, n times.
	cycle(n int)
}

// A stream may be used by several goroutines.
type stream interface {
	// launcher returns a function that submits the kernel.
	launcher(kernel) func()
	// newPoint takes the flags of an event.
	newPoint(pool.Flags) point
	// hold shuts a gate. It opens by itself if the trial fails.
	hold() (open func())
	sync()
	// drain is sync by the same means in every layer, so that how one wakes is no part of a throughput.
	drain()
}

// A point holds a recording on its stream: a mark, or an event. One goroutine
// uses it, but others may poll an event that stays acquired.
type point interface {
	// record acquires an event if the point needs one and has none.
	record(n int)
	// poll returns the last query's answer.
	poll(n int) (done bool)
	wait(n int)
	// block makes another stream of the same layer wait.
	block(s stream, n int)
	// release gives the event back, if the point has one.
	release()
}

// A timedPoint is a point made with [pool.Timing].
type timedPoint interface {
	elapsed(end point, n int)
}

// each makes a loop of an operation that is far longer than a call.
func each(operation func()) func(n int) {
	return func(n int) {
		for range n {
			operation()
		}
	}
}
