package file

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// systemError is an MPI error that also unwraps to the errno that caused it.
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

// failed converts the error of a system call to an MPI error, or returns nil if there is none. The
// format says what the call was meant to do.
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

// outcome encodes a rank's error as a number, or is 0 for success. Lower ranks give larger numbers,
// so the maximum is the lowest failed rank's.
type outcome int64

func (f *File) outcomeOf(err error) outcome {
	if err == nil {
		return 0
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return outcome(f.comm.Size()-f.comm.Rank)<<32 | outcome(fault.ClassOf(err))<<16 | outcome(errno)
}

// errorOf returns this rank's own error if it has one, and otherwise an error for another rank's
// outcome.
func (f *File) errorOf(v outcome, own error) error {
	if own != nil || v == 0 {
		return own
	}
	rank, class, errno := f.comm.Size()-int(v>>32), fault.Class(uint16(v>>16)), unix.Errno(uint16(v))
	if errno == 0 {
		return fault.New(class, "the call failed on rank %d of those that share %q", rank, f.name)
	}
	return systemError{fault.New(class, "the call failed on rank %d of those that share %q: %v", rank, f.name, errno), errno}
}
