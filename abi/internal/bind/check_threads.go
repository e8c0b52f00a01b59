package bind

import (
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/check"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Under --check, each call that needs MPI to be running is compared with the thread level.

// inCall has the outermost call of each of the program's threads that is in one, by the thread's ID.
var inCall = struct {
	sync.Mutex
	of map[int]handle.Header
}{of: map[int]handle.Header{}}

// enterThread checks a call. Unless that is made by a callback, leaveThread must follow.
func (c *call) enterThread() {
	if c.Function == handle.MPI_Query_thread || c.Function == handle.MPI_Is_thread_main {
		return
	}
	thread := unix.Gettid()
	if thread != handle.MainThread && isOwnThread() {
		return
	}
	inCall.Lock()
	if _, nested := inCall.of[thread]; !nested {
		inCall.of[thread], c.thread = c.Header, thread
	}
	inCall.Unlock()
	switch level := threadLevels[handle.ThreadLevel]; {
	case c.thread == 0:
	case c.Function == handle.MPI_Finalize && thread != handle.MainThread:
		check.Report(process(), settings.CheckThreads, "MPI_Finalize is called by a thread other than the one that called MPI_Init", c.site())
	case handle.CallsOverlap.Load():
	case handle.ThreadLevel == handle.MPI_THREAD_SERIALIZED:
		c.reportOtherThreads("two threads are in MPI calls at once, and the thread level is " + level)
	case thread != handle.MainThread:
		check.Report(process(), settings.CheckThreads, "a thread other than the main one calls MPI, and the thread level is "+level, c.site())
	}
}

func (c *call) leaveThread() {
	inCall.Lock()
	defer inCall.Unlock()
	delete(inCall.of, c.thread)
}

// reportOtherThreads makes a finding for each other thread that is in a call.
func (c *call) reportOtherThreads(what string) {
	var others []handle.Header
	inCall.Lock()
	for thread, call := range inCall.of {
		if thread != c.thread {
			others = append(others, call)
		}
	}
	inCall.Unlock()
	for _, other := range others {
		check.Report(process(), settings.CheckThreads, what, check.OtherSite(process(), other.BaseName(), other.Caller), c.site())
	}
}

// isOwnThread reports whether the calling thread is one of Tutti's, on which only a callback can call MPI.
func isOwnThread() bool {
	var name [16]byte
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_NAME, uintptr(unsafe.Pointer(&name)), 0) // it cannot fail
	return strings.HasPrefix(string(name[:]), "tutti/")
}
