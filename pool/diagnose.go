package pool

import (
	"context"
	"fmt"
	"strings"
)

// A WaitError is the error of a wait that its context ended. It matches the context's error.
type WaitError struct {
	Mark     Mark     // what was wanted
	Reached  uint64   // the Seq of the last mark of that stream known done
	WaitsFor []string // what stands before the mark, as far as this package knows
	Err      error    // the context's
}

func (e *WaitError) Error() string {
	return fmt.Sprintf("tidemark: wait for %v: it has reached %d and waits for %s: %v",
		e.Mark, e.Reached, strings.Join(e.WaitsFor, ", "), e.Err)
}

func (e *WaitError) Unwrap() error { return e.Err }

// String names the mark and its stream.
func (m Mark) String() string {
	switch {
	case m.line == nil:
		return "the zero mark"
	case m.line.stream == nil:
		return fmt.Sprintf("mark %d of an outside event", m.Seq())
	}
	return fmt.Sprintf("mark %d of %v", m.Seq(), m.line.stream)
}

func (m Mark) diagnose(ctx context.Context) error {
	report := &WaitError{Mark: m, Reached: m.line.watermark(), Err: ctx.Err()}
	if s := m.line.stream; s != nil {
		report.WaitsFor = s.obstacles(m.seq())
	} else {
		report.WaitsFor = []string{"its recorder"}
	}
	return report
}
