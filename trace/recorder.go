// Package trace records what devices do, and writes it as a timeline for
// Perfetto (ui.perfetto.dev), in the JSON Trace Event Format.
//
// Each device is a process there, with a track for each stream and rows for the
// host's waits. An arrow leads from a mark to each stream that waited for it.
package trace

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/tidemark/tidemark/pool"
)

// DefaultLimit is how many entries a recorder keeps unless told otherwise. They take about 10 MiB.
const DefaultLimit = 1 << 16

// A Recorder keeps the latest entries of any number of devices: one for each
// record, device time, stream wait and host wait. It is safe for concurrent use.
// The zero Recorder keeps DefaultLimit entries, and counts time from its first use.
type Recorder struct {
	once   sync.Once // settles origin and limit
	origin time.Time
	limit  int

	mu      sync.Mutex
	entries []entry // a ring, once it has reached the limit
	added   int64
}

type entryKind uint8

const (
	recorded entryKind = iota
	timed
	awaited
	waitDone
	waitFailed
	waitGaveUp
)

type entry struct {
	kind       entryKind
	mark       markID
	waiter     streamID      // of awaited
	start, end time.Duration // since the origin
}

// A streamID tells streams apart, and keeps no closed stream or device in memory.
// It is zero for a recording made outside this process or this library.
type streamID struct {
	stream           weak.Pointer[pool.Stream]
	device           weak.Pointer[pool.Device]
	name, deviceName string
}

type markID struct {
	streamID
	seq uint64
}

func identifyStream(s *pool.Stream) streamID {
	if s == nil {
		return streamID{}
	}
	return streamID{weak.Make(s), weak.Make(s.Device()), s.Name(), s.Device().Info().Name}
}

func identify(m pool.Mark) markID { return markID{identifyStream(m.Stream()), m.Seq()} }

// NewRecorder returns a recorder that keeps the latest limit entries, or DefaultLimit if that is not positive.
func NewRecorder(limit int) *Recorder {
	r := &Recorder{limit: limit}
	r.begin()
	return r
}

func (r *Recorder) begin() {
	r.once.Do(func() {
		if r.origin = time.Now(); r.limit <= 0 {
			r.limit = DefaultLimit
		}
	})
}

// Hooks returns the hooks to open a device with. Without the device's TimeAll,
// only timed events have device times.
func (r *Recorder) Hooks() pool.Hooks {
	r.begin()
	return pool.Hooks{
		Record: func(_ pool.Event, m pool.Mark) {
			r.add(entry{kind: recorded, mark: identify(m), start: time.Since(r.origin)})
		},
		Timed: func(m pool.Mark, start, end time.Time) {
			r.add(entry{kind: timed, mark: identify(m), start: start.Sub(r.origin), end: end.Sub(r.origin)})
		},
		Await: func(s *pool.Stream, m pool.Mark) {
			if m != (pool.Mark{}) {
				r.add(entry{kind: awaited, mark: identify(m), waiter: identifyStream(s), start: time.Since(r.origin)})
			}
		},
		Wait: func(m pool.Mark, began time.Time, err error) {
			r.add(entry{kind: waitKind(err), mark: identify(m), start: began.Sub(r.origin), end: time.Since(r.origin)})
		},
	}
}

func waitKind(err error) entryKind {
	switch {
	case err == nil:
		return waitDone
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return waitGaveUp
	}
	return waitFailed
}

func (r *Recorder) add(e entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.entries) < r.limit {
		r.entries = append(r.entries, e)
	} else {
		r.entries[r.added%int64(r.limit)] = e
	}
	r.added++
}

// Dropped returns how many of the oldest entries have made room for newer ones.
func (r *Recorder) Dropped() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.added - int64(len(r.entries))
}

// snapshot returns the entries, oldest first.
func (r *Recorder) snapshot() (entries []entry, dropped int64) {
	r.begin()
	r.mu.Lock()
	defer r.mu.Unlock()
	dropped = r.added - int64(len(r.entries))
	oldest := dropped % int64(r.limit)
	return slices.Concat(r.entries[oldest:], r.entries[:oldest]), dropped
}
