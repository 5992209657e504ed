package cuda

import "golang.org/x/sys/unix"

// CurrentThread identifies the calling OS thread, which drivers keep state for.
func CurrentThread() Thread { return Thread(unix.Gettid()) }

// mapped reports whether the process has memory at the address.
func mapped(address uintptr) bool {
	page := uintptr(unix.Getpagesize())
	_, _, errno := unix.RawSyscall(unix.SYS_MSYNC, address&^(page-1), page, unix.MS_ASYNC)
	return errno != unix.ENOMEM
}
