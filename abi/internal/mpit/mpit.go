// Package mpit implements the tool information interface, MPI_T. Its control variables (cvars) are the
// settings, its performance variables (pvars) are the profiler's counters, and it has three events.
//
// Each MPI_T function is the function of the same name here: MPI_T_cvar_read is CvarRead. The stubs in
// package bind call it between Lock and Unlock, and it fails with a bare fault.Class. They first turn its
// handles and indices into objects, with FromHandle and the like. Package bind also calls Raise and the
// functions in startup.go, which take the lock themselves.
package mpit

import (
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

var state struct {
	sync.Mutex
	afterUnlock []func() // the tool's callbacks that are due

	users    int  // calls of MPI_T_init_thread, less those of MPI_T_finalize
	threaded bool // one of them was granted MPI_THREAD_MULTIPLE
	counting bool // a tool has allocated a pvar handle

	objects    map[int]any // by handle; a pvar session holds its own pvar handles
	lastHandle int
}

// process returns nil until MPI has started.
func process() *core.Process { return handle.Process.Load() }

// Lock begins an MPI_T call.
func Lock() { state.Lock() }

// Unlock ends an MPI_T call, and then runs the callbacks that it has made due.
func Unlock() {
	due := state.afterUnlock
	state.afterUnlock = nil
	state.Unlock()
	for _, callback := range due {
		callback()
	}
}

// Initialized reports whether the interface is between MPI_T_init_thread and the last MPI_T_finalize.
func Initialized() bool { return state.users > 0 }

// InitThread implements MPI_T_init_thread.
func InitThread(required int) (int, error) {
	if required < handle.MPI_THREAD_SINGLE || required > handle.MPI_THREAD_MULTIPLE {
		return 0, fault.ToolInvalid
	}
	if state.objects == nil {
		state.objects = map[int]any{}
		buildCatalog()
	}
	if p := process(); p != nil && !p.Engine.Threaded() {
		required = min(required, handle.ThreadLevel)
	}
	state.users++
	state.threaded = state.threaded || required == handle.MPI_THREAD_MULTIPLE
	return required, nil
}

// Finalize implements MPI_T_finalize.
func Finalize() error {
	state.users--
	if state.users == 0 {
		clear(state.objects)
		registrations.Store(nil)
	}
	return nil
}

// firstHandle leaves the numbers below it to constants and enumerations.
const firstHandle = 0x2000

// nextHandle returns a number that has never been a handle.
func nextHandle() int {
	state.lastHandle = max(state.lastHandle+1, firstHandle)
	return state.lastHandle
}

func newHandle(object any) int {
	h := nextHandle()
	state.objects[h] = object
	return h
}

// FromHandle returns the object that h names, if that is a T.
func FromHandle[T any](h int) (*T, error) {
	if object, ok := state.objects[h].(*T); ok {
		return object, nil
	}
	return nil, fault.ToolInvalidHandle
}
