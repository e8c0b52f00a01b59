package bind

import "github.com/tutti-mpi/tutti/abi/internal/handle"

// The front for the standard ABI converts arguments and results to MPICH's, so
// bindings know of one interface. This file has the little that it leaves to the core.

// adapted takes the place of the C library behind that front, and is nil behind the other.
var adapted Libc

// suitFront sets up what depends on the front.
func suitFront(libc Libc) {
	additions.last, lastUsedCode.Word = lastCode(), lastCode()
	if front.Adapt != 0 {
		adapted = adapter{libc}
	}
}

// lastCode returns MPI_ERR_LASTCODE.
func lastCode() int { return int(front.LastCode) }

// adapter has the front call the program's callbacks, which it marks in the top byte of their addresses.
type adapter struct{ Libc }

func (a adapter) CallBack(fn uintptr, args ...uintptr) int {
	if fn>>56 == 0 {
		return a.Libc.CallBack(fn, args...)
	}
	// A seventh argument is only ever Fortran's.
	return a.Libc.CallBack(front.Adapt, append([]uintptr{fn}, args[:min(len(args), 6)]...)...)
}

func (a adapter) CallOperator(fn, in, inout uintptr, count int, datatype handle.Handle, form handle.Form) {
	a.Libc.CallBack(front.Adapt, fn, in, inout, uintptr(count), uintptr(datatype), uintptr(form))
}

// handles looks up an array of handles, which is as the program has it.
func handles[T any](c *call, a arg, n int, decode func(arg) T) []T {
	if adapted == nil {
		return objects(c, a, n, decode)
	}
	return convert(view[int](c, a, n), func(word int) T {
		return decode(arg{word: handle.FromStandard(word).Word(), name: a.name})
	})
}

// loadHandle returns the handle at an address that the front could not follow.
func (c *call) loadHandle(a arg) handle.Handle {
	if adapted == nil {
		return c.load(a, 4).handle()
	}
	return handle.FromStandard(c.load(a, 8).word)
}

// outward returns an error code as the program knows it, for a place that the front does not convert.
func (c *call) outward(code int32) int {
	if adapted == nil {
		return int(code)
	}
	return c.libc.CallBack(front.CodeOut, uintptr(code))
}
