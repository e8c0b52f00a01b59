package ccall

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// bridgeCode is the address of the assembly routine bridge. It is called as a func value, because a normal
// call of Go assembly reloads R14 from thread-local storage, which a C thread may never have set.
var bridgeCode uintptr

// callOnCStack makes the call, unless f is nil, and returns true in a direct call. On a goroutine it returns false.
// The audit of direct calls allows the indirect call in this function.
//
//go:noinline
func callOnCStack(f *frame) bool {
	if !toolchain.DirectCalls {
		return false
	}
	bridge := unsafe.Pointer(&bridgeCode)
	// As a pointer, f would escape to the heap.
	return (*(*func(uintptr) bool)(unsafe.Pointer(&bridge)))(uintptr(unsafe.Pointer(f)))
}
