// Package program gives the bindings access to the C program that has loaded them: its memory,
// its callbacks and its C library. It hides which of the two fronts, MPICH's ABI or the standard
// one, the program uses. Attach sets it up, in the first call that reaches Go.
package program

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/ccall"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Library is the part of the C library that the bindings use. Only the core's main package has cgo.
type Library interface {
	Allocate(size int) uintptr // returns 0 if there is no memory
	Free(memory uintptr)
	Getenv(name string) string
	Environ() uintptr // returns a char **
	FlushStdout()
}

// These do not change after Attach.
var (
	Front *handle.Shared // the state that the front shares with the core
	Libc  Library
)

// Attach connects the package to the front.
func Attach(front *handle.Shared, libc Library) {
	Front, Libc = front, libc
	ccall.SetWrapper(front.CallBack)
}

// StandardABI reports whether the program uses the standard ABI. That front converts nearly all
// arguments and results to MPICH's, which are the only ones that the bindings know.
func StandardABI() bool { return Front.Adapt != 0 }

// Call calls a C function that returns an int. The standard ABI's front tags the program's callbacks
// in the top byte of their addresses, and Call passes those to its adapter.
func Call(function uintptr, args ...uintptr) int {
	if function>>56 != 0 {
		return Call(Front.Adapt, append([]uintptr{function}, args...)...)
	}
	return int(int32(ccall.Call(function, args...)))
}

// OperatorArgs holds the two arguments that a user's reduction function takes by address.
type OperatorArgs struct {
	Count    int // on these little-endian machines, its address serves as an int * too
	Datatype handle.Handle
}

// CallOperator calls a user's reduction function. The args must be on the heap.
func CallOperator(op *handle.Op, in, inout uintptr, args *OperatorArgs) {
	if StandardABI() {
		ccall.Call(Front.Adapt, op.Function, in, inout, uintptr(args.Count), uintptr(args.Datatype), uintptr(op.Form))
	} else {
		ccall.Call(op.Function, in, inout, raw.Addr(&args.Count), raw.Addr(&args.Datatype))
	}
}

// ErrorCode returns an error code as the program knows it, for a place that the front does not convert.
func ErrorCode(code int32) int {
	if StandardABI() {
		return Call(Front.CodeOut, uintptr(code))
	}
	return int(code)
}

// LoadHandle returns the handle at an address, for a place that the front does not convert.
func LoadHandle(addr uintptr) handle.Handle {
	if StandardABI() {
		return handle.FromStandard(Load(addr, 8))
	}
	return handle.Handle(Load(addr, 4))
}
