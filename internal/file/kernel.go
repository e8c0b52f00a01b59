package file

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// systemCalls are those whose results differ on NFS and Lustre. Tests put imitations of these file systems in kernel.
type systemCalls interface {
	open(path string, flags int, permissions uint32) (fd int, err error)
	ioctl(fd int, request uintptr, argument []byte) error
	// typeAt and typeOf return a file system's magic number, or 0 if that cannot be found.
	typeAt(path string) int64
	typeOf(fd int) int64
}

var kernel systemCalls = linux{}

type linux struct{}

func (linux) open(path string, flags int, permissions uint32) (fd int, err error) {
	err = fault.RetryEINTR(func() (err error) {
		fd, err = unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, permissions)
		return err
	})
	return fd, err
}

func (linux) ioctl(fd int, request uintptr, argument []byte) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(&argument[0]))); errno != 0 {
		return errno
	}
	return nil
}

func (linux) typeAt(path string) int64 {
	var s unix.Statfs_t
	_ = unix.Statfs(path, &s)
	return s.Type
}

func (linux) typeOf(fd int) int64 {
	var s unix.Statfs_t
	_ = unix.Fstatfs(fd, &s)
	return s.Type
}
