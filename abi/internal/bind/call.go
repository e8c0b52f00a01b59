// Package bind connects the C door to package core. For each function in
// package api's table, a generated stub decodes the frame's arguments by kind,
// calls the hand-written method of the function's name, and stores its results.
//
// A binding takes the arguments that are read, in order, but for the lengths of
// arrays, which come as slices. It returns those that are written, then an
// error. Statuses, and requests that it updates, it gets in place. One binding
// serves both widths of count.
package bind

import (
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/goruntime"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Libc is what bindings need of C.
type Libc interface {
	CallOperator(fn, in, inout uintptr, count int, datatype handle.Handle, form handle.Form)
	CallBack(fn uintptr, args ...uintptr) int
	Allocate(size int) uintptr // 0 if there is no memory
	Release(memory uintptr)
	Getenv(name string) string
	Environ() uintptr // a char **
	Flush()           // the standard output
}

// call is one call in progress.
type call struct {
	*handle.Frame
	libc Libc
	err  error
	// An error is raised on this object, with this handler, if one is known.
	object  handle.Handle
	handler *handle.Errhandler
	// What the call makes comes from this session, if from any, and takes these hints.
	origin *core.Session
	hints  *handle.Info
	// A collective that does not block leaves its request here.
	form    form
	started handle.Handle
}

var (
	setUp sync.Once
	front *handle.Shared
)

// Call makes the call that a frame describes, and leaves the outcome there.
func Call(libc Libc, frame *handle.Frame) {
	if frame.Function == handle.FirstCall {
		firstCall(libc, frame)
		return
	}
	goruntime.SetSystemReturn(front.SystemReturn)
	countIn()
	c := call{Frame: frame, libc: libc}
	if adapted != nil {
		c.libc = adapted
	}
	c.dispatchProfiled()
	if c.err != nil {
		c.raise()
	}
	countOut()
}

func firstCall(libc Libc, frame *handle.Frame) {
	frame.Args[2] = int(goruntime.MoveStack(uintptr(frame.Args[1]), uintptr(frame.Args[2])))
	setUp.Do(func() {
		front = raw.At[handle.Shared](uintptr(frame.Args[0]))
		if front.CheckAccess != 0 {
			memoryChecker = libc
		}
		handle.Predefine()
		front.Queries.Store(direct.Queries())
		suitFront(libc)
	})
}
