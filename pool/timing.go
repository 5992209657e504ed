package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Elapsed returns the device's time from the event's latest recording to that
// of end. It is negative if end came first, and can be read any time later.
// Its errors, in order of precedence, are ErrReleased, ErrWrongDevice,
// ErrNoTiming, ErrNotRecorded and ErrNotReady.
func (e Event) Elapsed(end Event) (time.Duration, error) {
	e, end = e.bound(), end.bound()
	if err := checkInterval(e, end); err != nil {
		return 0, err
	}
	d := e.slot.Value.device
	first, from, err := e.pinned()
	defer d.signals.release(from)
	last, to := first, from
	if err == nil && end != e {
		last, to, err = end.pinned()
		defer d.signals.release(to)
	}
	if err == nil {
		err = stampsReady(first.mark, last.mark)
	}
	if err != nil || from == to {
		return 0, err
	}
	return d.elapsed(from, to)
}

// checkInterval returns nil only for timed events of one device.
func checkInterval(start, end Event) error {
	if !start.live() || !end.live() {
		return ErrReleased
	}
	switch from, to := start.slot.Value.device, end.slot.Value.device; {
	case from != to && from != nil && to != nil:
		return ErrWrongDevice
	case start.flags()&end.flags()&Timing == 0:
		return ErrNoTiming
	case from == nil || to == nil:
		return ErrNotRecorded
	}
	return nil
}

func (d *Device) elapsed(from, to *signal) (time.Duration, error) {
	if !d.guard.enter() {
		return d.frozenElapsed(from, to)
	}
	defer d.guard.leave()
	elapsed, err := d.adapter.Elapsed(from.Value.native, to.Value.native)
	return elapsed, d.driverError(err)
}

func stampsReady(from, to Mark) error {
	if from.line == nil || to.line == nil {
		return ErrNotRecorded
	}
	if from.knownDone() && to.knownDone() {
		return nil
	}
	toDone, toErr := to.current().Query()
	fromDone, fromErr := from.current().Query()
	if err := cmp.Or(fromErr, toErr); err != nil || fromDone && toDone {
		return err
	}
	return ErrNotReady
}

// Times returns when the marker of the latest recording began and ended, on the
// host's clock, so that it lines up with other traces and devices. It has the
// errors of Elapsed, and ErrClosed once the device is closed.
func (e Event) Times() (start, end time.Time, err error) {
	e = e.bound()
	latest, stamp, err := e.pinned()
	if err != nil {
		return start, end, err
	}
	d := e.slot.Value.device
	if stamp != nil {
		defer d.signals.release(stamp)
	}
	if e.flags()&Timing == 0 {
		return start, end, ErrNoTiming
	}
	if d == nil { // unbound, at least a moment ago
		return start, end, ErrNotRecorded
	}
	if err := stampsReady(latest.mark, latest.mark); err != nil {
		return start, end, err
	}
	if !d.guard.enter() {
		return start, end, d.refusal()
	}
	defer d.guard.leave()
	start, end, err = d.adapter.Times(stamp.Value.native)
	return start, end, d.driverError(err)
}

// freezeStamps keeps the stamps that events still hold, before their signals are
// destroyed. A driver's result may be a float32, so each is measured from its
// neighbour in time rather than from the first.
func (d *Device) freezeStamps() {
	var held []*signal
	d.frozen = map[*signal]time.Duration{}
	for sig := range d.signals.slab.All() {
		if sig.Value.refs.Load() == 0 || !sig.Value.timed {
			continue
		}
		first := sig
		if len(held) > 0 {
			first = held[0]
		}
		if offset, err := d.adapter.Elapsed(first.Value.native, sig.Value.native); err == nil {
			held, d.frozen[sig] = append(held, sig), offset
		}
	}
	slices.SortFunc(held, func(a, b *signal) int { return cmp.Compare(d.frozen[a], d.frozen[b]) })
	for i := 1; i < len(held); i++ {
		if step, err := d.adapter.Elapsed(held[i-1].Value.native, held[i].Value.native); err == nil {
			d.frozen[held[i]] = d.frozen[held[i-1]] + step
		}
	}
}

func (d *Device) frozenElapsed(from, to *signal) (time.Duration, error) {
	<-d.freed
	start, hasStart := d.frozen[from]
	end, hasEnd := d.frozen[to]
	if !hasStart || !hasEnd {
		return 0, fmt.Errorf("the stamps are gone: %w", d.refusal())
	}
	return end - start, nil
}
