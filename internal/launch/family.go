package launch

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/procfs"
)

// adoptOrphans keeps every process started from here a descendant of this one,
// even if its parent dies or it leaves the session.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// sweep kills what a dead agent has left behind, and waits for its end.
func sweep(except map[int]bool) {
	for left := true; left; {
		left = false
		found := procfs.Descendants(func(p procfs.Process) bool { return except[p.PID] })
		killed := slices.DeleteFunc(found, func(p procfs.Process) bool { return unix.Kill(p.PID, unix.SIGKILL) != nil })
		for _, p := range killed {
			_, _, err := wait(p.PID) // its parent came earlier, so it is this process's child by now
			left = left || err == nil
		}
	}
}

// wait waits for the end of a child, or of any child if pid is -1.
func wait(pid int) (ended int, status unix.WaitStatus, err error) {
	for {
		ended, err = unix.Wait4(pid, &status, 0, nil)
		if !errors.Is(err, unix.EINTR) {
			return ended, status, err
		}
	}
}
