package machine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// softLimit returns the limit in force on a resource, which is math.MaxInt if there is none.
func softLimit(resource uintptr) int { return int(min(sys.SoftLimit(resource), math.MaxInt)) }

// FileSizeLimit returns the most bytes that ulimit -f allows in a file. It holds
// for a memfd too, and the kernel answers an attempt to pass it with SIGXFSZ.
func FileSizeLimit() int { return softLimit(unix.RLIMIT_FSIZE) }

// ExplainMapping adds the limit on address space, if there is one, to the error of a mapping that found no room.
func ExplainMapping(err error) error {
	if limit := softLimit(unix.RLIMIT_AS); errors.Is(err, unix.ENOMEM) && limit < math.MaxInt {
		return fmt.Errorf("%w within ulimit -v %d", err, limit>>10)
	}
	return err
}

// ProcessLimit reports whether ulimit -u leaves room for fewer than wanted threads. If so it returns
// the limit, and how many count against it in the user's other processes, as far as they can be seen.
func ProcessLimit(wanted int) (limit, used int, tight bool) {
	limit, user := softLimit(unix.RLIMIT_NPROC), os.Getuid()
	if user == 0 || limit-allThreads() >= wanted { // root is exempt
		return 0, 0, false
	}
	tasks, _ := filepath.Glob("/proc/[0-9]*/task") // the pattern is sound
	for _, path := range tasks {
		var task unix.Stat_t
		if unix.Stat(path, &task) == nil && int(task.Uid) == user && path != fmt.Sprintf("/proc/%d/task", os.Getpid()) {
			used += int(task.Nlink) - 2 // a folder has two links, and one for each folder in it
		}
	}
	return limit, used, limit-used < wanted
}

// allThreads returns how many threads the machine has, or 0 if that is not known.
func allThreads() (n int) {
	text, _ := os.ReadFile("/proc/loadavg")
	_, after, _ := strings.Cut(string(text), "/")
	_, _ = fmt.Sscan(after, &n)
	return n
}
