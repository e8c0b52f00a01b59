package file

import (
	"cmp"
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/core"
)

// On NFS only a lock keeps nodes in step, and another node may have opened the file by itself.
func TestAFileOfOneRankIsLockedWhereCachesGoStale(t *testing.T) {
	name := t.TempDir() + "/data"
	onRanks(t, 1, func(world *core.Comm) error {
		f, err := Open(world, name, Create|ReadWrite, nil, 0)
		if err != nil {
			return err
		}
		other, err := os.Open(name)
		if err != nil {
			return err
		}
		defer other.Close()
		f.incoherent = true
		return cmp.Or(f.withRangeLock(false, true, 8, 16, func() error {
			lock := unix.Flock_t{Type: unix.F_RDLCK}
			if err := unix.FcntlFlock(other.Fd(), unix.F_OFD_GETLK, &lock); err != nil || lock.Type != unix.F_WRLCK || lock.Start != 8 || lock.Len != 8 {
				t.Errorf("a write holds %+v (%v)", lock, err)
			}
			return nil
		}), f.Close(0))
	})
}

func TestSyncLocksAFileThatIsOnlyReadWhereCachesGoStale(t *testing.T) {
	onRanks(t, 1, func(world *core.Comm) error {
		f, err := Open(world, os.DevNull, ReadOnly, nil, 0)
		if err != nil {
			return err
		}
		fd := f.fd
		f.fd = -1 // so an attempt to lock shows
		for _, f.incoherent = range []bool{false, true} {
			if err := f.Sync(0); errors.Is(err, unix.EBADF) != f.incoherent {
				t.Errorf("with stale caches %v: %v", f.incoherent, err)
			}
		}
		f.fd = fd
		return f.Close(0)
	})
}
