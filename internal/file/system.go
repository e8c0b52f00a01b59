package file

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// move writes or reads b at an offset. It moves less only with an error, or at the end of the file.
func (f *File) move(write bool, b []byte, offset int) (done int, err error) {
	call, verb, limit := unix.Pread, "read", len(b)
	if write {
		call, verb = unix.Pwrite, "write"
	}
	if write && len(b) > writeBackBytes && f.syncsOnClose() {
		limit = writeBackBytes // the disk works on one piece while the next is copied
	}
	for done < len(b) {
		n, err := call(f.fd, b[done:min(done+limit, len(b))], int64(offset+done))
		if write && n > 0 {
			f.wrote(offset+done, n)
		}
		switch {
		case errors.Is(err, unix.EINTR):
		case n > 0:
			done += n
		case err == nil && !write:
			return done, nil
		default:
			return done, failed(cmp.Or(err, io.ErrShortWrite), "%s %d bytes at offset %d of %q", verb, len(b)-done, offset+done, f.name)
		}
	}
	return done, nil
}

// withRangeLock calls do, which reads or writes within bytes [lo, hi). It holds a lock on them if
// the access is atomic or other nodes' caches need one.
func (f *File) withRangeLock(atomic, write bool, lo, hi int, do func() error) error {
	if !atomic && !f.incoherent || f.mode&ReadOnly != 0 || lo >= hi {
		return do()
	}
	f.locking.Lock()
	defer f.locking.Unlock()
	if f.comm.Size() == 1 && !f.incoherent {
		return do()
	}
	return withFcntlLock(f.fd, f.name, write, lo, hi, do)
}

// refresh drops this node's cache of a read-only file, whose accesses take no locks to do that.
func (f *File) refresh() error {
	if !f.incoherent || f.mode&ReadOnly == 0 {
		return nil
	}
	return withFcntlLock(f.fd, f.name, false, 0, 1, func() error { return nil })
}

// withFcntlLock calls do under the kernel's lock on bytes [lo, hi). The lock belongs to the open
// file and not to the process, so it works between ranks that are goroutines, and closing another
// descriptor does not drop it.
func withFcntlLock(fd int, name string, write bool, lo, hi int, do func() error) error {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: int64(lo), Len: int64(hi - lo)}
	if write {
		lock.Type = unix.F_WRLCK
	}
	set := func() error { return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLKW, &lock) }
	if err := fault.RetryEINTR(set); err != nil {
		return failed(err, "lock bytes %d to %d of %q (its file system must be mounted with fcntl locks)", lo, hi-1, name)
	}
	err := do()
	lock.Type = unix.F_UNLCK
	return cmp.Or(err, failed(fault.RetryEINTR(set), "unlock %q", name))
}

// fileSystem has the properties of a file system that change how it is accessed.
type fileSystem struct {
	incoherent bool // other nodes cache the file, and only a lock keeps the caches coherent
	serial     bool // the kernel copies one rank's write at a time
	reserves   bool // writes to preallocated space are faster
}

func fileSystemOf(fd int, oneNode bool) fileSystem {
	magic := kernel.typeOf(fd)
	ext4 := magic == unix.EXT4_SUPER_MAGIC
	return fileSystem{incoherent: magic == unix.NFS_SUPER_MAGIC && !oneNode, serial: ext4 || magic == unix.TMPFS_MAGIC, reserves: ext4}
}

// minReserved is the shortest range that is worth preallocating.
const minReserved = 4 << 20

// reserve preallocates bytes [lo, hi) before n bytes are written there, unless the write would
// leave holes. It changes neither data nor size.
func (f *File) reserve(lo, hi, n int) {
	if f.reserves && hi-lo >= minReserved && n >= hi-lo {
		_ = unix.Fallocate(f.fd, unix.FALLOC_FL_KEEP_SIZE, int64(lo), int64(hi-lo)) // the write will report any error
	}
}

// scratch is a pooled buffer. It is reused without clearing, since fresh pages cost more than
// copying to them.
type scratch struct{ memory []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) free() { scratches.Put(s) }

// room returns the address of n bytes, which is valid until the next call.
func (s *scratch) room(n int) uintptr {
	if n >= len(s.memory) {
		s.memory = make([]byte, n+n/8+1)
	}
	return raw.Addr(&s.memory[0])
}
