package shm

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A file is anonymous memory of a size that can never change, so no access to it can fault.
type file struct {
	descriptor int // -1 once closed
	memory     []byte
}

const seals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

func createFile(name string, size int) (*file, error) {
	descriptor, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, callError("memfd_create", err)
	}
	return mapFile(descriptor, size, prepare)
}

func prepare(descriptor, size int) error {
	if err := unix.Fchmod(descriptor, 0o600); err != nil {
		return callError("fchmod", err)
	}
	if err := unix.Ftruncate(descriptor, int64(size)); err != nil {
		return callError("ftruncate", err)
	}
	_, err := unix.FcntlInt(uintptr(descriptor), unix.F_ADD_SEALS, seals)
	return callError("fcntl(F_ADD_SEALS)", err)
}

// openFile first takes only a path to the descriptor's target. Opening a
// stranger, such as a device or a pipe, could block or disturb it.
func openFile(process, theirs uint32, name string, size int) (*file, error) {
	path, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", process, theirs), unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
		return nil, ErrGone
	} else if err != nil {
		return nil, callError("open", err)
	}
	defer unix.Close(path)
	pinned := "/proc/self/fd/" + strconv.Itoa(path)
	target, err := os.Readlink(pinned)
	if err != nil {
		return nil, err
	}
	if strings.TrimSuffix(target, " (deleted)") != "/memfd:"+name {
		return nil, ErrGone
	}
	descriptor, err := unix.Open(pinned, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, callError("open", err)
	}
	return mapFile(descriptor, size, vet)
}

// vet reads the seals first, since only they keep the size true.
func vet(descriptor, size int) error {
	if found, err := unix.FcntlInt(uintptr(descriptor), unix.F_GET_SEALS, 0); err != nil || found&seals != seals {
		return fmt.Errorf("%w: its memory is not sealed", ErrHandle)
	}
	var stat unix.Stat_t
	switch err := unix.Fstat(descriptor, &stat); {
	case err != nil:
		return callError("fstat", err)
	case int(stat.Uid) != unix.Geteuid(): // the kernel lets root come this far
		return fmt.Errorf("the event belongs to user %d: %w", stat.Uid, fs.ErrPermission)
	case stat.Size != int64(size):
		return fmt.Errorf("%w: its memory has %d bytes, not %d", ErrHandle, stat.Size, size)
	}
	return nil
}

// mapFile takes over the descriptor, and maps it if ready agrees.
func mapFile(descriptor, size int, ready func(descriptor, size int) error) (*file, error) {
	f := &file{descriptor: descriptor}
	err := ready(descriptor, size)
	if err == nil {
		f.memory, err = unix.Mmap(descriptor, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		err = callError("mmap", err)
	}
	if err != nil {
		f.closeDescriptor()
		return nil, err
	}
	return f, nil
}

func callError(call string, err error) error {
	err = os.NewSyscallError(call, err)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
		return fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return err
}

func (f *file) closeDescriptor() {
	if f.descriptor >= 0 {
		_ = unix.Close(f.descriptor) // there is nothing to write back
		f.descriptor = -1
	}
}

func (f *file) close() {
	f.closeDescriptor()
	_ = unix.Munmap(f.memory) // fails only for what was never mapped
}

// lock takes one byte for as long as the file is open here. The kernel drops it however the process ends.
func (f *file) lock(offset uint64) error {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(offset), Len: 1}
	return callError("fcntl(F_OFD_SETLK)", unix.FcntlFlock(uintptr(f.descriptor), unix.F_OFD_SETLK, &lock))
}

// locked reports whether someone else holds a byte. In doubt, someone does.
func (f *file) locked(offset uint64) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(offset), Len: 1}
	return unix.FcntlFlock(uintptr(f.descriptor), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK
}

// processID is this process's number in /proc, which in a PID namespace may not be its own.
func processID() (uint32, error) {
	name, err := os.Readlink("/proc/self")
	if err != nil {
		return 0, err
	}
	id, err := strconv.ParseUint(name, 10, 32)
	return uint32(id), err
}

const (
	futexWait = 0
	futexWake = 1
)

// sleepOn returns when word is not value, at a wake-up or a signal, or after limit.
func sleepOn(word *atomic.Uint32, value uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func wakeAll(word *atomic.Uint32) {
	_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}
