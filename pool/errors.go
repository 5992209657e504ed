package pool

import (
	"errors"
	"fmt"
)

// The errors of this package. Match them with errors.Is.
var (
	ErrNotReady     = errors.New("tidemark: event has not finished")
	ErrNotRecorded  = errors.New("tidemark: event was never recorded")
	ErrNoTiming     = errors.New("tidemark: event was made without the Timing flag")
	ErrReleased     = errors.New("tidemark: event is released or zero")
	ErrWrongDevice  = errors.New("tidemark: event belongs to another device")
	ErrInvalidFlags = errors.New("tidemark: invalid flags")
	ErrCaptured     = errors.New("tidemark: not possible on captured work")
	ErrExhausted    = errors.New("tidemark: limit reached")
	ErrClosed       = errors.New("tidemark: closed")
	ErrDeviceLost   = errors.New("tidemark: device lost")
)

var (
	errNilStream = fmt.Errorf("%w: nil stream", ErrClosed)
	errNilDevice = fmt.Errorf("%w: nil device", ErrClosed)
	errNilFunc   = errors.New("tidemark: nil function")
)

// Unsupported returns the error for a feature that a device lacks.
func Unsupported(feature, device string) error {
	return fmt.Errorf("tidemark: %s on %s: %w", feature, device, errors.ErrUnsupported)
}
