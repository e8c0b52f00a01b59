package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

var halvesCode uintptr

// Copy copies n bytes between ranges that do not overlap, and are likely in no cache of this core's.
// A core fetches such lines faster from several places at once than memmove does from one.
//
//tutti:inline
func Copy(dst, src uintptr, n int) {
	if n < LongCopy || !cpu.X86.HasAVX2 {
		raw.Copy(dst, src, n)
	} else {
		copyHalves(dst, src, n)
	}
}

//go:noinline
func copyHalves(dst, src uintptr, n int) {
	Call(&halvesCode, dst, src, uintptr(n), 0)
}
