package goruntime

import (
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// Offsets in the runtime's descriptors of a goroutine, runtime.g, and a thread, runtime.m.
const (
	threadOfGoroutine = 48 // g.m
	systemOfThread    = 0  // m.g0
	savedSP           = 56 // g.sched.sp
)

// SetSystemReturn sets what a debugger takes for the return address of the runtime's
// scheduler, for the call from C that is in progress. The scheduler runs on the C
// thread's own stack, right below the frame of runtime.cgocallback, and that word of
// the frame is otherwise unused.
func SetSystemReturn(address uintptr) {
	if !toolchain.Tested {
		return
	}
	thread := *raw.At[uintptr](current() + threadOfGoroutine)
	system := *raw.At[uintptr](thread + systemOfThread)
	*raw.At[uintptr](*raw.At[uintptr](system + savedSP) + 8) = address
}
