package launch

import (
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// descriptorsFor returns how many descriptors a node needs: three a rank, and some to work with.
func descriptorsFor(ranks int) int { return 3*ranks + 24 }

// descriptorLimit returns the limit in force, which Go has raised as far as it can.
func descriptorLimit() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // fails only for a bad argument
	return int(min(limit.Cur, 1<<30))
}

func checkDescriptors(ranks int) error {
	if need, limit := descriptorsFor(ranks), descriptorLimit(); need > limit {
		return fault.New(fault.Arg, "%d ranks need %d open files in the launcher, and its limit is %d: raise ulimit -Hn", ranks, need, limit)
	}
	return nil
}

// childFiles returns a child's table of descriptors, as ForkExec wants it. The
// last place is left for the caller to fill: it is the first from least up that
// the user has not passed in (as in "mpirun ./app 3<input").
func childFiles(least int) []uintptr {
	files := []uintptr{0, 1, 2}
	for {
		fd := uintptr(len(files))
		if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			files = append(files, fd)
		} else if files = append(files, ^uintptr(0)); int(fd) >= least {
			return files
		}
	}
}

// sameFile reports whether two descriptors lead to one place, as on a terminal or after 2>&1.
func sameFile(a, b int) bool {
	var x, y unix.Stat_t
	return unix.Fstat(a, &x) == nil && unix.Fstat(b, &y) == nil && x.Dev == y.Dev && x.Ino == y.Ino
}
