package queue

import (
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

// The hip device is the cuda adapter over another table. This file holds the
// places where HIP behaves differently.

func hipProfile(version int) cudaProfile {
	const version6 = 60000000
	if version < version6 {
		// HIP 5 takes only 30 pending events on a hardware queue, spins in a
		// blocking wait, and crashes on some uses of the per-thread stream.
		events := cudaByScope{cuda.EventReleaseToSystem, cuda.EventReleaseToSystem, cuda.EventReleaseToSystem}
		return cudaProfile{untimed: events, timed: events, best: cudaCounter}
	}
	// Every event is timed, for hipDone.
	events := cudaByScope{
		pool.ScopeNone:   cuda.EventNoSystemFence,
		pool.ScopeDevice: cuda.EventReleaseToDevice,
		pool.ScopeSystem: cuda.EventReleaseToSystem,
	}
	return cudaProfile{
		untimed: events, timed: events,
		best:      cudaNative,             // a counter write is a kernel, and a query is cheap
		alarm:     cuda.EventBlockingSync, // with any other flag beside it, the wait spins
		perThread: true,
	}
}

// hipDone avoids hipEventQuery, which invalidates a capture of the event's
// stream even if the event is older, and reads that stream after its end.
func (e *cudaEvent) hipDone() (bool, error) {
	done, err := e.adapter.QueryTimedEvent(e.event)
	if err == nil || cuda.CodeOf(err) != cuda.ErrInvalidHandle {
		return done, err
	}
	// The event is untimed, or has no recording.
	switch {
	case e.borrowed:
		return e.adapter.QueryEventRelaxed(e.event)
	case e.external.Load():
		return true, nil
	}
	return false, err
}
