// Package shm keeps the state of interprocess events in memory that processes
// of one user share. It works on Linux, and knows nothing of devices.
//
// Each event is a page: a sealed anonymous file, which another process opens
// through /proc. A stream with pending recordings holds one of the page's
// lanes, and numbers them in it. A lane is in order, so its watermark tells the
// outcome of every recording that it ever had, however late someone asks.
//
// All pages that one process creates share a hub, a second such file. Its bell
// lets one thread sleep for any number of pages, and its locks tell which
// processes are alive.
//
// Nothing read from shared memory is trusted to be in range.
package shm

import "errors"

// The errors of this package, beside errors.ErrUnsupported and fs.ErrPermission.
var (
	ErrHandle = errors.New("not a valid handle")
	ErrVendor = errors.New("the handle is of another vendor")
	ErrGone   = errors.New("the exporter has ended, or has released the event")
	ErrLimit  = errors.New("out of room")
)
