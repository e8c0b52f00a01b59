package file

import (
	"cmp"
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

// errnoClasses has the errors whose class is not fault.IO.
var errnoClasses = map[unix.Errno]fault.Class{
	unix.ENOENT:       fault.NoSuchFile,
	unix.EEXIST:       fault.FileExists,
	unix.EACCES:       fault.Access,
	unix.EPERM:        fault.Access,
	unix.EROFS:        fault.ReadOnly,
	unix.ENOSPC:       fault.NoSpace,
	unix.EDQUOT:       fault.Quota,
	unix.ENAMETOOLONG: fault.BadFile,
	unix.ENOTDIR:      fault.BadFile,
	unix.EISDIR:       fault.BadFile,
	unix.ELOOP:        fault.BadFile,
	unix.ETXTBSY:      fault.FileInUse,
	unix.EBUSY:        fault.FileInUse,
	unix.EFAULT:       fault.Buffer,
	unix.ENOMEM:       fault.NoMem,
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
	return systemError{fault.New(cmp.Or(errnoClasses[errno], fault.IO), "cannot %s: %v", fmt.Sprintf(format, args...), errno), errno}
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
