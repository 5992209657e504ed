package usage

import (
	"time"

	"golang.org/x/sys/windows"
)

// CPU is what all threads of the process have used, plus a constant.
func CPU() (time.Duration, error) {
	var created, exited, kernel, user windows.Filetime
	err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	return time.Duration(kernel.Nanoseconds() + user.Nanoseconds()), err
}
