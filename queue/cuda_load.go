package queue

import "time"

const (
	// cudaShortWork is what a slow host takes over a launch, an event and a query of it.
	cudaShortWork = 11 * time.Microsecond
	// cudaLongWork is the time between markers at which the stall of a counter write is a fiftieth.
	cudaLongWork = 100 * time.Microsecond
	// cudaBusyStreak is more samples than a hiccup of the device lasts.
	cudaBusyStreak = 4
)

// cudaLoad tells whether the device limits a stream, and would still do so if the host paid for
// events. Depth alone does not: a host that stays one marker ahead keeps the device busy too.
type cudaLoad struct {
	finished uint64        // markers, at the last sample that found more of them
	at       time.Duration // of that sample
	streak   int
}

func (l *cudaLoad) busy() bool { return l.streak >= cudaBusyStreak }

func (l *cudaLoad) drained() { l.streak = 0 }

// sample takes the state of a stream that has pending markers.
func (l *cudaLoad) sample(finished, pending uint64, now time.Duration) {
	pace := (now - l.at) / time.Duration(max(finished-l.finished, 1))
	moved := finished > l.finished
	switch {
	case pace > cudaLongWork || moved && pace < cudaShortWork && pending < cudaShallow:
		l.streak = 0
	case moved:
		l.streak = min(l.streak+1, cudaBusyStreak)
	}
	if moved {
		l.finished, l.at = finished, now
	}
}
