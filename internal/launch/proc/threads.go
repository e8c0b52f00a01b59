package proc

import (
	"runtime"
	"sync"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/machine"
)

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
