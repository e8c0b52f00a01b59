package launch

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans keeps every process started from here a descendant of this one,
// even if its parent dies or it leaves the session.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// descendants lists the processes below this one, parents first, apart from the
// branches that start at the excepted ones.
func descendants(except map[int]bool) []int {
	self := os.Getpid()
	if seen, _ := os.Readlink("/proc/self"); seen != strconv.Itoa(self) {
		return nil // the numbers in another namespace's /proc would name the wrong processes
	}
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || except[pid] {
			continue
		}
		// The line is "pid (name) state parent ...", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	found := []int{self}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found[1:]
}

// sweep kills what a dead agent has left behind, and waits for its end.
func sweep(except map[int]bool) {
	for left := true; left; {
		left = false
		killed := slices.DeleteFunc(descendants(except), func(pid int) bool { return unix.Kill(pid, unix.SIGKILL) != nil })
		for _, pid := range killed {
			_, _, err := wait(pid) // its parent came earlier, so it is this process's child by now
			left = left || err == nil
		}
	}
}

// wait waits for the end of a child, or of any child if pid is -1.
func wait(pid int) (ended int, status unix.WaitStatus, err error) {
	for {
		if ended, err = unix.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return ended, status, err
		}
	}
}
