//go:build !linux

package usage

import (
	"errors"
	"fmt"
)

// Read takes a sample, on Linux only.
func Read() (Sample, error) {
	return Sample{}, fmt.Errorf("measuring the process outside Linux: %w", errors.ErrUnsupported)
}
