package harness

import (
	"time"

	"golang.org/x/sys/windows"
)

// processorTime is what all threads of the process have used, plus a constant.
func processorTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	Check(windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user))
	return time.Duration(kernel.Nanoseconds() + user.Nanoseconds())
}
