//go:build unix

package harness

import (
	"syscall"
	"time"
)

// processorTime is what all threads of the process have used, a driver's too.
func processorTime() time.Duration {
	var usage syscall.Rusage
	Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
