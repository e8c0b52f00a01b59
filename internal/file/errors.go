package file

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// systemError has a class, and is also the kernel's error.
type systemError struct {
	error
	errno unix.Errno
}

func (e systemError) Unwrap() []error { return []error{e.error, e.errno} }

func classOf(errno unix.Errno) fault.Class {
	switch errno {
	case unix.ENOENT:
		return fault.NoSuchFile
	case unix.EEXIST:
		return fault.FileExists
	case unix.EACCES, unix.EPERM:
		return fault.Access
	case unix.EROFS:
		return fault.ReadOnly
	case unix.ENOSPC:
		return fault.NoSpace
	case unix.EDQUOT:
		return fault.Quota
	case unix.ENAMETOOLONG, unix.ENOTDIR, unix.EISDIR, unix.ELOOP:
		return fault.BadFile
	case unix.ETXTBSY, unix.EBUSY:
		return fault.FileInUse
	case unix.EFAULT:
		return fault.Buffer
	case unix.ENOMEM:
		return fault.NoMem
	}
	return fault.IO
}

// failed words the error, unless it is nil, of a system call that was to do what the format says.
func failed(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		return fault.New(fault.IO, "cannot %s: %v", fmt.Sprintf(format, args...), err)
	}
	return systemError{fault.New(classOf(errno), "cannot %s: %v", fmt.Sprintf(format, args...), errno), errno}
}

// persist repeats a system call that a signal has cut short.
func persist(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// verdict is a rank's outcome as a word: 0 for success, and else the larger the lower the rank.
type verdict int64

func (f *File) verdictOf(err error) verdict {
	if err == nil {
		return 0
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return verdict(f.comm.Size()-f.comm.Rank)<<32 | verdict(fault.ClassOf(err))<<16 | verdict(errno)
}

// errorOf returns a rank's own error if it has one, and else words the verdict of another.
func (f *File) errorOf(v verdict, own error) error {
	if own != nil || v == 0 {
		return own
	}
	rank, class, errno := f.comm.Size()-int(v>>32), fault.Class(uint16(v>>16)), unix.Errno(uint16(v))
	if errno == 0 {
		return fault.New(class, "the call failed on rank %d of those that share %q", rank, f.name)
	}
	return systemError{fault.New(class, "the call failed on rank %d of those that share %q: %v", rank, f.name, errno), errno}
}
