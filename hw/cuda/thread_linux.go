package cuda

import "golang.org/x/sys/unix"

// CurrentThread identifies the calling OS thread, which drivers keep state for.
func CurrentThread() Thread { return Thread(unix.Gettid()) }
