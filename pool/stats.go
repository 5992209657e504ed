package pool

// Stats is a snapshot of a device's counters. It marshals to JSON, so expvar.Func can publish it.
type Stats struct {
	LiveEvents     int64 // events made and not released
	IdleEvents     int64 // events ready for reuse
	Streams        int64 // open streams
	Signals        int64 // native signals that exist now
	IdleSignals    int64 // those of them in a pool
	SignalsCreated int64 // native signals made so far
	PoolHits       int64 // times that a signal was reused
	Markers        int64 // markers sent so far
	MarkersShared  int64 // exact marks and records that needed none
	PendingMarkers int64 // markers not yet known finished
	SleepingWaits  int64 // host waits, Done channels and AfterFuncs that sleep on its streams now, this package's included
}

// Stats returns the device's counters. Each is exact when the device is quiet.
func (d *Device) Stats() Stats {
	if d.missing() {
		return Stats{}
	}
	live, idle := d.events.Len()
	stats := Stats{
		LiveEvents:     int64(live),
		IdleEvents:     int64(idle),
		Signals:        d.signals.live.Load(),
		SignalsCreated: d.signals.created.Load(),
		PoolHits:       -d.signals.tended.Load(),
		MarkersShared:  d.shared.Load(),
	}
	for _, kind := range d.signals.kinds {
		stats.IdleSignals += int64(kind.pool.ready.Len() + kind.pool.used.Len())
		stats.PoolHits += kind.pool.ready.Removals() + kind.pool.used.Removals()
	}
	stats.IdleSignals = min(stats.IdleSignals, stats.Signals)

	d.mu.Lock()
	defer d.mu.Unlock()
	stats.Markers = d.closedMarkers
	stats.PoolHits += d.closedInherited
	for _, s := range d.openStreams() {
		progress := s.progress()
		_, issued := s.head()
		stats.Streams++
		stats.PoolHits += s.inherited.Load()
		stats.Markers += int64(issued)
		stats.PendingMarkers += int64(issued - progress)
		stats.SleepingWaits += int64(s.sleeping())
	}
	return stats
}
