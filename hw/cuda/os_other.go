//go:build !linux

package cuda

// CurrentThread is zero where no driver can be loaded.
func CurrentThread() Thread { return 0 }

func mapped(uintptr) bool { return false }
