package launch

import (
	"runtime"
	"sync"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
)

const (
	// launcherCPUs is how many of a launcher process's goroutines run at once. Go starts a thread for each.
	launcherCPUs = 2
	// launcherThreads is those threads, the runtime's own, and some that wait in system calls.
	launcherThreads = 10
	// rankThreads is more than a rank has, but for the program's own.
	rankThreads = 16
)

// reserveThreads is for mpirun, which goes on to start an agent. The ranks may run here.
func (j *Job) reserveThreads() error { return reserveThreads(launcherThreads, 0) }

// reserveThreads keeps this process to few threads, and returns an error unless ulimit -u leaves room for those and
// for so many others. Go cannot survive a thread being refused. So if the ranks may use up the limit, it starts them all now.
func reserveThreads(others, ranks int) error {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), launcherCPUs))
	limit, used, tight := machine.ProcessLimit(launcherThreads + others + ranks*rankThreads)
	if !tight {
		return nil
	}
	if need := used + launcherThreads + others + ranks; need > limit {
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
