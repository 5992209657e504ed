package pool

import (
	"context"
	"fmt"
	"slices"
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

// An awaited is a mark that a stream waits for, somewhere after its own marker after.
type awaited struct {
	mark  Mark
	after uint64
}

// maxObstacles bounds what a stream remembers and reports. The oldest explain a hang.
const maxObstacles = 8

func (s *Stream) remember(marks []Mark, after uint64) {
	s.holdsMu.Lock()
	defer s.holdsMu.Unlock()
	s.awaits = slices.DeleteFunc(s.awaits, func(a awaited) bool { return a.mark.knownDone() || a.after < s.watermark() })
	for _, m := range marks[:min(len(marks), maxObstacles-len(s.awaits))] {
		s.awaits = append(s.awaits, awaited{m, after})
	}
}

func (s *Stream) obstacles(seq uint64) (found []string) {
	s.holdsMu.Lock()
	awaits := slices.Clone(s.awaits)
	s.holdsMu.Unlock()
	for _, g := range s.shutGates() {
		if g.after < seq && len(found) < maxObstacles {
			found = append(found, g.String())
		}
	}
	for _, a := range awaits {
		if done, _ := a.mark.Query(); !done && a.after < seq {
			found = append(found, a.mark.String())
		}
	}
	switch {
	case s.unsent(seq):
		return append(found, "the marker of a lazy mark, which cannot be sent yet")
	case len(found) > 0:
		return found
	case s.traits.RunsCalls:
		return []string{"a host call"}
	}
	return []string{"work on the device"}
}
