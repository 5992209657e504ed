package main

import (
	"context"
	"fmt"

	"github.com/tidemark/tidemark/pool"
)

// A Mark is a point in a stream: a pool.Mark, or the driver's event that it is measured against.
type Mark interface {
	Wait(context.Context) error
}

// A Stream is a *pool.Stream, or its rival on the driver's events.
type Stream[M Mark] interface {
	Mark(...pool.Flags) (M, error)
	Await(...M) error
}

// A stage has a stream of its own, so that three chunks are under way at once.
type stage int

const (
	copyIn stage = iota
	compute
	copyOut
	stages
)

func (s stage) String() string { return [...]string{"copy in", "compute", "copy out"}[s] }

// slots is how many chunks have buffers at once.
const slots = 4

// scale is the a of y = a*x + y.
const scale = 3

// A machine has the slots' buffers, and submits the stages' work.
type machine interface {
	// buffer is a slot's host memory: x, and then y.
	buffer(slot int) []float32
	submit(s stage, slot int) error
}

// stream sends chunks through the stages and checks each result. It returns how
// many it checked. If the context ends, it stops at once, with work still queued.
func stream[M Mark](ctx context.Context, m machine, streams [stages]Stream[M], chunks int) (checked int, err error) {
	var results [slots]M
	for sent := 0; checked < chunks; {
		if err := ctx.Err(); err != nil { // a wait for finished work does not look at its context
			return checked, err
		}
		if sent < chunks && sent-checked < slots {
			fill(m.buffer(sent%slots), sent)
			if results[sent%slots], err = send(m, streams, sent%slots); err != nil {
				return checked, err
			}
			sent++
			continue
		}
		// The last stage's mark covers the other two, so the whole slot is free after it.
		if err := results[checked%slots].Wait(ctx); err != nil {
			return checked, err
		}
		if err := verify(m.buffer(checked%slots), checked); err != nil {
			return checked, err
		}
		checked++
	}
	return checked, nil
}

// send queues all three stages of a chunk. Each waits for the one before on the device, and the host for none.
func send[M Mark](m machine, streams [stages]Stream[M], slot int) (mark M, err error) {
	for s := range stages {
		if s > copyIn {
			if err := streams[s].Await(mark); err != nil {
				return mark, err
			}
		}
		if err := m.submit(s, slot); err != nil {
			return mark, err
		}
		if mark, err = streams[s].Mark(); err != nil {
			return mark, err
		}
	}
	return mark, nil
}

// input is small enough for float32 to be exact, and differs between the chunks that share a slot.
func input(chunk, i int) (x, y float32) { return float32(i&1023 + 1), float32(chunk & 0xffff) }

func fill(buffer []float32, chunk int) {
	xs, ys := buffer[:len(buffer)/2], buffer[len(buffer)/2:]
	for i := range xs {
		xs[i], ys[i] = input(chunk, i)
	}
}

func verify(buffer []float32, chunk int) error {
	for i, got := range buffer[len(buffer)/2:] {
		if x, y := input(chunk, i); got != scale*x+y {
			return fmt.Errorf("value %d of chunk %d is %v, not %v", i, chunk, got, scale*x+y)
		}
	}
	return nil
}
