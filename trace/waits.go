package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"weak"

	"github.com/tidemark/tidemark/pool"
)

var outcomes = [...]string{waitDone: "done", waitFailed: "failed", waitGaveUp: "context ended"}

// drawWaits gives each device as many rows as it had waits at one time.
func (d *drawing) drawWaits(waits []entry) {
	type row struct {
		track
		device weak.Pointer[pool.Device]
		end    time.Duration
	}
	var busy []row // the one that ends first is last
	free, made := map[weak.Pointer[pool.Device]][]track{}, map[weak.Pointer[pool.Device]]int{}
	slices.SortStableFunc(waits, func(a, b entry) int { return cmp.Compare(a.start, b.start) })
	for _, w := range waits {
		for last := len(busy) - 1; last >= 0 && busy[last].end <= w.start; last-- {
			free[busy[last].device], busy = append(free[busy[last].device], busy[last].track), busy[:last]
		}
		next := row{device: w.mark.device, end: max(w.end, w.start+tick)}
		if idle := free[next.device]; len(idle) > 0 {
			next.track, free[next.device] = idle[len(idle)-1], idle[:len(idle)-1]
		} else {
			made[next.device]++
			next.track = d.newTrack(w.mark.streamID, fmt.Sprintf("host waits %d", made[next.device]))
		}
		place, _ := slices.BinarySearchFunc(busy, next.end, func(r row, end time.Duration) int { return cmp.Compare(end, r.end) })
		busy = slices.Insert(busy, place, next)

		args := w.mark.arguments()
		args.Outcome = outcomes[w.kind]
		d.slice(next.track, "wait", fmt.Sprintf("wait for mark %d", w.mark.seq), w.start, w.end, args)
	}
}
