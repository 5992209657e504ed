package queue

import (
	"testing"
	"time"
)

func TestCUDARoomIsSureOnlyAfterARecentMarkerHasFinished(t *testing.T) {
	const us = time.Microsecond
	for _, c := range []struct {
		name          string
		sent, pending uint64
		apart         time.Duration
		want          bool
	}{
		{"a new stream", 0, 0, 0, false},
		{"none has finished", 3, 3, us, false},
		{"the last has finished", 300, 0, 900 * us, true},
		{"it did so long ago", 300, 0, 1000 * us, false},
		{"a ping-pong that nobody looks at", 300, 98, 10 * us, true},
		{"a millisecond of it", 300, 99, 10 * us, false},
		{"more are pending than are remembered", 300, 200, us, false},
	} {
		room := cudaRoom{began: cudaFillTime}
		for range c.sent {
			room.sentLazy()
			room.began += c.apart
		}
		if got := room.sure(c.pending); got != c.want {
			t.Errorf("%s: sure is %v", c.name, got)
		}
	}
}
