package usage

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Read takes a sample.
func Read() (Sample, error) {
	var used syscall.Rusage
	usedErr := syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	threads, threadsErr := os.ReadDir("/proc/self/task")
	descriptors, descriptorsErr := os.ReadDir("/proc/self/fd")
	return Sample{time.Duration(used.Utime.Nano() + used.Stime.Nano()), len(threads), len(descriptors)},
		errors.Join(usedErr, threadsErr, descriptorsErr)
}
