//go:build amd64 || arm64

package cpu

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// Call runs the assembly routine whose address is in *routine, and returns its result. The routine takes
// its arguments in AX, BX, CX and DI on amd64, or in R0 to R3 on arm64, and leaves its result in the first.
//
// A normal call into assembly uses Go's stable convention, ABI0, and then reloads the goroutine from
// thread-local storage. That crashes a direct call, whose thread may never have entered Go. So a build
// with direct calls treats routine as a func value: Go's internal convention uses the same registers.
//
// The audit of restricted Go allows that indirect call only in this package and in
// reduce.Kernel.Apply, so the functions that Call is inlined into are marked go:noinline.
func Call(routine *uintptr, a, b, c, d uintptr) uintptr {
	if toolchain.DirectCalls {
		return (*(*func(a, b, c, d uintptr) uintptr)(unsafe.Pointer(&routine)))(a, b, c, d)
	}
	return callABI0(*routine, a, b, c, d)
}

func callABI0(routine, a, b, c, d uintptr) uintptr
