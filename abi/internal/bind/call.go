// Package bind is the Go half of the C binding: it converts the calls that come through cgo into
// calls of package core. Start at Call. For each function in package api's table, a generated stub
// decodes the frame's arguments, calls the hand-written method of the function's name, and stores
// its results. The functions of the tool interface are in package mpit instead, and the methods of
// those that are flagged shared or query in package direct.
//
// A method takes the input arguments in order, except for the lengths of arrays, which come as
// slices. It returns the output arguments, then an error. It gets statuses, and the requests that
// it updates, by address. One method serves both the int and the large-count form of a function.
// Functions that differ only in a constant share a method, which their rows name with "call:".
package bind

import (
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/direct"
	"github.com/tutti-mpi/tutti/abi/internal/goruntime"
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// call is one call in progress.
type call struct {
	*handle.Frame
	err error
	// An error is raised on this object, with this handler. The handler is nil until one is known.
	object  handle.Handle
	handler *handle.Errhandler
	// Where the call returns MPI_ERR_IN_STATUS, a handler gets this error of a request instead.
	inStatus error
	// A communicator or group that the call creates belongs to this session, if any, and takes these hints.
	origin *core.Session
	hints  *handle.Info
	// The stub sets these for a method that serves several functions.
	form   form
	writes bool // to a file
	// started is the request of a call whose form is not blocking.
	started handle.Handle
	thread  int // its ID, once --check has noted that it is in this call
}

// shared returns the call for the methods that package direct has for both routes.
func (c *call) shared() *direct.Call { return (*direct.Call)(c.Frame) }

// form tells the blocking, non-blocking and persistent forms of a function apart.
type form uint8

const (
	blocking form = iota
	immediate
	persistent
)

// Call makes the call that a frame describes, and leaves the outcome there.
func Call(libc program.Library, frame *handle.Frame) {
	if frame.Function == handle.FirstCall {
		firstCall(libc, frame)
		return
	}
	goruntime.SetSystemReturn(program.Front.SystemReturn)
	threadEnters()
	c := call{Frame: frame}
	if program.Front.HasGPUDriver.Load() != 0 {
		c.locateBuffers()
	}
	c.dispatchProfiled()
	if c.thread != 0 {
		c.leaveThread()
	}
	if c.err != nil {
		c.raise()
	}
	threadLeaves()
}

var setUp sync.Once

// firstCall moves a thread's goroutine to the stack that the front has mapped for it.
// The first thread to call also sets the process up.
func firstCall(libc program.Library, frame *handle.Frame) {
	shared, low, high := uintptr(frame.Args[0]), uintptr(frame.Args[1]), uintptr(frame.Args[2])
	frame.Args[2] = int(goruntime.MoveStack(low, high))
	setUp.Do(func() {
		program.Attach(raw.At[handle.Shared](shared), libc)
		handle.Predefine()
		program.Front.Query.Store(direct.Query())
		program.Front.FindBuffer = direct.FindBuffer()
		userErrors.last = lastCode()
		handle.LastUsedCode.Word = lastCode()
	})
}
