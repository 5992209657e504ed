//go:build !linux

package shm

import (
	"errors"
	"sync/atomic"
	"time"
)

// No file can be had here, so the rest is never called.
type file struct {
	descriptor int
	memory     []byte
}

func createFile(string, int) (*file, error)               { return nil, errors.ErrUnsupported }
func openFile(uint32, uint32, string, int) (*file, error) { return nil, errors.ErrUnsupported }
func processID() (uint32, error)                          { return 0, errors.ErrUnsupported }

func (*file) closeDescriptor()   {}
func (*file) close()             {}
func (*file) lock(uint64) error  { return errors.ErrUnsupported }
func (*file) locked(uint64) bool { return false }

func sleepOn(*atomic.Uint32, uint32, time.Duration) {}
func wakeAll(*atomic.Uint32)                        {}
