package file

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// checkAccess returns an error if the file's mode forbids the access. The result is the same on all
// ranks.
func (f *File) checkAccess(write, seeks bool) error {
	switch {
	case write && f.mode&ReadOnly != 0:
		return fault.New(fault.ReadOnly, "%q was opened only for reading", f.name)
	case !write && f.mode&WriteOnly != 0:
		return fault.New(fault.Access, "%q was opened only for writing", f.name)
	case seeks:
		return f.seekable()
	}
	return nil
}

func (f *File) seekable() error {
	if f.mode&Sequential != 0 {
		return fault.New(fault.UnsupportedOperation, "%q was opened with MPI_MODE_SEQUENTIAL, so only shared and ordered calls reach it", f.name)
	}
	return nil
}

// Size returns the bytes in the file.
func (f *File) Size() (int, error) {
	var stat unix.Stat_t
	err := f.withRangeLock(false, f.mode&WriteOnly != 0, 0, 1, func() error {
		return failed(unix.Fstat(f.fd, &stat), "find the size of %q", f.name)
	})
	return int(stat.Size), err
}

// SetSize truncates or extends the file. It is collective.
func (f *File) SetSize(size int, caller uintptr) error {
	return f.resize(size, caller, func() error {
		return failed(fault.RetryEINTR(func() error { return unix.Ftruncate(f.fd, int64(size)) }), "set the size of %q to %d", f.name, size)
	})
}

// Preallocate reserves disk space for the first size bytes of the file. It is collective.
func (f *File) Preallocate(size int, caller uintptr) error {
	return f.resize(size, caller, func() error {
		if size == 0 {
			return nil
		}
		err := fault.RetryEINTR(func() error { return unix.Fallocate(f.fd, 0, 0, int64(size)) })
		if !errors.Is(err, unix.EOPNOTSUPP) {
			return failed(err, "set %d bytes aside for %q", size, f.name)
		}
		end, err := f.Size()
		for zeroes := make([]byte, minChunk); err == nil && end < size; end += len(zeroes) {
			_, err = f.move(true, zeroes[:min(len(zeroes), size-end)], end)
		}
		return err
	})
}

func (f *File) resize(size int, caller uintptr, change func() error) error {
	t, err := f.joinIdle(caller)
	if err = cmp.Or(err, f.checkAccess(true, true)); err != nil {
		return err
	}
	if size < 0 {
		err = fault.New(fault.Arg, "the size is %d, which is negative", size)
	}
	if err = t.agreeOn("sizes", size, err); err != nil {
		return err
	}
	return t.onRoot(func() error {
		defer f.unsynced.changed.Store(true)
		return change()
	})
}

// Atomic reports whether the file is in atomic mode.
func (f *File) Atomic() bool { return f.current().atomic }

// SetAtomic turns atomic mode on or off. It is collective.
func (f *File) SetAtomic(on bool, caller uintptr) error {
	t, err := f.join(caller)
	if err == nil {
		err = t.agreeOn("flags", boolToInt(on), nil)
	}
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.config.atomic = on
	}
	return err
}
