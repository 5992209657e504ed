package pool

import (
	"context"
	"errors"
	"testing"
)

func TestAStreamThatCannotBeCapturedRefusesACapturedMark(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		origin, _ := sc.stream(d)
		s, _ := sc.stream(d)
		point := &capturePoint{stream: origin, capture: 1, signal: must(origin.takeNative(Need{}))}
		if err := s.awaitCaptured(point); !errors.Is(err, ErrCaptured) {
			t.Errorf("got %v, want ErrCaptured", err)
		}
	})
}

func TestAMissingStreamIsAnError(t *testing.T) {
	for _, s := range []*Stream{nil, {}} {
		work := func(Loan) error { return nil }
		second := func(_ Mark, err error) error { return err }
		_, holdErr := s.Hold()
		for i, err := range []error{
			second(s.Mark()), s.LazyMark().Wait(context.Background()), s.Flush(), s.Await(), s.Call(func() {}),
			holdErr, s.Sync(context.Background()), second(s.Carry(work, 0)), second(s.Offload(work, 0)),
		} {
			if !errors.Is(err, ErrClosed) {
				t.Errorf("call %d: %v", i, err)
			}
		}
		if s.Native() != 0 || s.Close() != nil || s.Name() != "" || s.Device() != nil {
			t.Errorf("%v has a property", s)
		}
	}
}

func TestAMissingDeviceIsAnError(t *testing.T) {
	for _, d := range []*Device{nil, {}} {
		d.Fail(nil)
		event := func(_ Event, err error) error { return err }
		_, streamErr := d.NewStream()
		for i, err := range []error{streamErr, event(d.NewEvent(0)), event(d.BorrowEvent(1)), event(d.ImportEvent(nil)), d.Err()} {
			if !errors.Is(err, ErrClosed) {
				t.Errorf("call %d: %v", i, err)
			}
		}
		if d.Close() != nil || d.Stats() != (Stats{}) || d.Info().Name != "" {
			t.Error("it has a property")
		}
	}
}
