package bind

import (
	"runtime"

	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// callBack calls one of the program's callbacks, and returns its error code. An argument is a uintptr, which is passed
// unchanged, an int, which Fortran takes by address, or a *int for a result. Fortran takes one more, for the error code.
func callBack(fn uintptr, fortran bool, args ...any) int {
	var fortranCode int
	args = onHeap(append(args, &fortranCode)) // and so is all that they point to
	defer runtime.KeepAlive(args)
	words := make([]uintptr, len(args))
	for i, a := range args {
		switch a := a.(type) {
		case uintptr:
			words[i] = a
		case *int:
			words[i] = raw.Addr(a)
		case int:
			words[i] = uintptr(a)
			if fortran {
				args[i], words[i] = &a, raw.Addr(&a)
			}
		}
	}
	code := program.Call(fn, words...)
	if fortran {
		return program.CoreCode(int32(fortranCode))
	}
	return code
}

// onHeap returns a copy whose address can be given to C. A goroutine's stack may move.
//
//go:noinline
func onHeap[T any](values []T) []T { return append(make([]T, 0, len(values)), values...) }
