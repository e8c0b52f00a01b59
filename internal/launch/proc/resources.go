package proc

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// DescriptorsFor returns how many descriptors an agent needs: three for each rank, and some to work with.
func DescriptorsFor(ranks int) int { return 3*ranks + 24 }

// DescriptorLimit returns the limit on open files, which Go has raised as far as it can.
func DescriptorLimit() int { return int(min(sys.SoftLimit(unix.RLIMIT_NOFILE), 1<<30)) }

// CheckDescriptors returns an error if the limit on open files is too low for an agent with that many ranks.
func CheckDescriptors(ranks int, faultTolerant bool) error {
	need := DescriptorsFor(ranks)
	if faultTolerant {
		need += ranks // to watch a program behind a wrapper
	}
	if limit := DescriptorLimit(); need > limit {
		return fault.New(fault.Arg, "%d ranks need %d open files in the launcher, and its limit is %d: raise ulimit -Hn", ranks, need, limit)
	}
	return nil
}

// Closed is the entry in a child's descriptor table for a descriptor that the child does not get.
const Closed = ^uintptr(0)

// Inheritable reports whether a descriptor is open, and stays open in a child.
func Inheritable(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// ChildFiles returns a descriptor table for syscall.ForkExec. It keeps what the user has passed in, as
// in "mpirun ./app 3<input". Its last entry is for the caller to fill: the first free one from minFD up.
func ChildFiles(minFD int) []uintptr {
	files := []uintptr{0, 1, 2}
	for fd := len(files); ; fd++ {
		if Inheritable(fd) {
			files = append(files, uintptr(fd))
			continue
		}
		files = append(files, Closed)
		if fd >= minFD {
			return files
		}
	}
}

// Pollable wraps a descriptor in a file whose reads wait in Go's poller rather than hold a thread.
func Pollable(fd int) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), "rank")
}

const (
	// launcherCPUs is GOMAXPROCS for a launcher process. Go starts a thread for each.
	launcherCPUs = 2
	// launcherThreads counts those threads, the runtime's own, and some that wait in system calls.
	launcherThreads = 10
	// rankThreads is more than a rank has, apart from the program's own threads.
	rankThreads = 16
)

// ReserveThreads keeps this process to few threads. It returns an error unless ulimit -u leaves room for those, and for
// the agents and ranks that it will start. Go cannot survive being refused a thread, so if the ranks
// might use up the limit, the process starts all of its threads now.
func ReserveThreads(agents, ranks int) error {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), launcherCPUs))
	launchers := (1 + agents) * launcherThreads
	limit, used, tight := machine.ProcessLimit(launchers + ranks*rankThreads)
	if !tight {
		return nil
	}
	if need := used + launchers + ranks; need > limit {
		return fault.New(fault.Arg, "this job and your other processes need at least %d threads, and the limit is %d: raise ulimit -u", need, limit)
	}
	const existing = 3 // the caller's, the runtime's monitor, and the one from which it clones for locked threads
	var started sync.WaitGroup
	started.Add(launcherThreads - existing)
	for range launcherThreads - existing {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread() // Go keeps an idle thread for good
			started.Done()
			started.Wait()
		}()
	}
	started.Wait()
	return nil
}
