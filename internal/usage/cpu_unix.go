//go:build unix

package usage

import (
	"syscall"
	"time"
)

// CPU is what all threads of the process have used, a driver's too.
func CPU() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
