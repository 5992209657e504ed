package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"weak"

	"github.com/tidemark/tidemark/pool"
)

// Slices on a track must nest or lie apart. Marks and the work before them
// follow each other, and everything else is a tick long, which always nests.
const tick = time.Nanosecond

// A drawing turns entries into events.
type drawing struct {
	events    []event
	processes map[weak.Pointer[pool.Device]]int
	tracks    map[streamID]track
	threads   int
	arrows    int
	marks     map[markID]*marker
	markers   []*marker                // in order of first mention
	taken     map[moment]time.Duration // where to look next for a free tick
}

// A marker is what the entries tell of one mark.
type marker struct {
	id         markID
	mentioned  time.Duration // when it was recorded, or else first awaited
	recorded   bool
	timed      bool
	start, end time.Duration
}

func draw(entries []entry, dropped int64) []event {
	d := &drawing{
		events:    []event{},
		processes: map[weak.Pointer[pool.Device]]int{},
		tracks:    map[streamID]track{},
		marks:     map[markID]*marker{},
		taken:     map[moment]time.Duration{},
	}
	var waits []entry
	var awaits []await
	lastRecorded := map[streamID]*marker{}
	for _, e := range entries {
		e.start = max(e.start, 0) // a device's clock may be set a little early
		switch e.kind {
		case recorded:
			m := d.marker(e)
			if !m.recorded {
				m.recorded, m.mentioned = true, e.start
			}
			lastRecorded[e.mark.streamID] = m
		case timed:
			m := d.marker(e)
			m.timed, m.start, m.end = true, e.start, e.end
		case awaited:
			awaits = append(awaits, await{e, d.marker(e), lastRecorded[e.waiter]})
		default:
			waits = append(waits, e)
		}
	}
	d.drawMarkers()
	for _, a := range awaits {
		d.drawAwait(a)
	}
	d.drawWaits(waits)
	if dropped > 0 {
		d.slice(d.newTrack(streamID{}, "recorder"), "dropped", fmt.Sprintf("%d older entries dropped", dropped), max(entries[0].start, 0), 0, arguments{})
	}
	// Enclosing slices go first, and an arrow's ends after the slices that they bind to.
	slices.SortStableFunc(d.events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(b.Duration, a.Duration))
	})
	return d.events
}

// marker finds or adds the entry's. Outside recordings cannot be told apart, so each is new.
func (d *drawing) marker(e entry) *marker {
	m := d.marks[e.mark]
	if m == nil || e.mark.streamID == (streamID{}) {
		m = &marker{id: e.mark, mentioned: e.start}
		d.marks[e.mark], d.markers = m, append(d.markers, m)
		d.track(e.mark.streamID)
	}
	return m
}

func (d *drawing) track(s streamID) track {
	t, known := d.tracks[s]
	if !known {
		t = d.newTrack(s, cmp.Or(s.name, "events"))
		d.tracks[s] = t
	}
	return t
}

// newTrack adds a track to the device of s. Perfetto wants thread numbers that no other process has.
func (d *drawing) newTrack(s streamID, name string) track {
	process, known := d.processes[s.device]
	if !known {
		d.threads++
		process, d.processes[s.device] = d.threads, d.threads
		d.name("process_name", track{process, process}, cmp.Or(s.deviceName, "outside"))
	}
	d.threads++
	d.name("thread_name", track{process, d.threads}, name)
	return track{process, d.threads}
}

func (d *drawing) name(what string, t track, name string) {
	d.events = append(d.events, event{Name: what, Phase: metadataPhase, track: t, Args: arguments{Name: name}})
}

func (d *drawing) slice(t track, category, name string, start, end time.Duration, args arguments) {
	d.events = append(d.events, event{
		Name: name, Category: category, Phase: slicePhase, track: t,
		Time: micros(start), Duration: micros(max(end-start, tick)), Args: args,
	})
}

func (id markID) arguments() arguments {
	return arguments{Stream: id.name, Device: id.deviceName, Seq: id.seq}
}

// drawMarkers settles each marker's start and end, in the order of its stream.
func (d *drawing) drawMarkers() {
	slices.SortStableFunc(d.markers, func(a, b *marker) int { return cmp.Compare(a.id.seq, b.id.seq) })
	reached := map[streamID]time.Duration{}
	for _, m := range d.markers {
		if m.timed {
			d.drawTimed(m, reached[m.id.streamID])
			reached[m.id.streamID] = m.end
		}
	}
	for _, m := range d.markers {
		if t := d.track(m.id.streamID); !m.timed {
			m.start = d.claim(t, m.mentioned)
			m.end = m.start + tick
			d.slice(t, "untimed", fmt.Sprintf("mark %d (no device time)", m.id.seq), m.start, m.end, m.id.arguments())
		}
	}
}

func (d *drawing) drawTimed(m *marker, previous time.Duration) {
	t, name := d.track(m.id.streamID), fmt.Sprintf("mark %d", m.id.seq)
	m.start = d.claim(t, max(m.start, previous))
	m.end = max(m.end, m.start+tick)
	if oldest := max(previous, m.mentioned); m.recorded && oldest < m.start {
		d.slice(t, "work", "work before "+name, oldest, m.start, m.id.arguments())
	}
	d.slice(t, "mark", name, m.start, m.end, m.id.arguments())
}

type moment struct {
	track
	at time.Duration
}

// claim takes the first free tick from at on. An arrow finds its slices by
// track and time alone, so no two of them may start together.
func (d *drawing) claim(t track, at time.Duration) time.Duration {
	free := at
	for next := d.taken[moment{t, free}]; next != 0; next = d.taken[moment{t, free}] {
		free = next
	}
	d.taken[moment{t, at}], d.taken[moment{t, free}] = free+tick, free+tick
	return free
}

type await struct {
	entry
	target *marker
	behind *marker // the waiting stream's last mark before it, or nil
}

// drawAwait puts a stream's wait, which has no stamp, at the earliest moment that it can have ended.
func (d *drawing) drawAwait(a await) {
	at := max(a.start, a.target.end)
	if a.behind != nil {
		at = max(at, a.behind.end)
	}
	from, to := d.track(a.mark.streamID), d.track(a.waiter)
	at = d.claim(to, at)
	d.slice(to, "await", fmt.Sprintf("await mark %d", a.mark.seq), at, at, a.mark.arguments())
	d.arrows++
	d.events = append(d.events,
		event{Name: "await", Category: "await", Phase: arrowStartPhase, track: from, Time: micros(a.target.start), Arrow: d.arrows},
		event{Name: "await", Category: "await", Phase: arrowEndPhase, track: to, Time: micros(at), Arrow: d.arrows, Binding: "e"})
}
