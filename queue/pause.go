package queue

import "time"

// pollPause is the pause between two looks at what has no interrupt. It grows with the
// wait, because each look wakes a thread, which takes a quarter of a millisecond on some machines.
func pollPause(shortest time.Duration, began time.Time) time.Duration {
	const longest = 16 * time.Millisecond
	return min(max(time.Since(began)/16, shortest), longest)
}
