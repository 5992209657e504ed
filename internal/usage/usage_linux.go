package usage

import (
	"errors"
	"os"
)

// Read takes a sample.
func Read() (Sample, error) {
	used, usedErr := CPU()
	threads, threadsErr := os.ReadDir("/proc/self/task")
	descriptors, descriptorsErr := os.ReadDir("/proc/self/fd")
	return Sample{used, len(threads), len(descriptors)}, errors.Join(usedErr, threadsErr, descriptorsErr)
}
