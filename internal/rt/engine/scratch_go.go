package engine

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Scratch returns n bytes on the heap and their address, which is aligned for
// any element and is good while the slice is alive.
//
//go:noinline
func Scratch(n int) ([]byte, uintptr) {
	memory := make([]byte, n+cacheLine)
	return memory, (raw.Addr(&memory[0]) + cacheLine - 1) &^ (cacheLine - 1)
}

// DiscardScratch gives the pages of a large slice back to the system, and so loses its contents.
// The collector would take minutes to, and the next call would borrow as much again meanwhile.
func DiscardScratch(memory []byte) {
	const least, page = 4 << 20, 64 << 10 // the largest page size
	if len(memory) >= least {
		start := raw.Addr(&memory[0])
		low, high := (start+page-1)&^(page-1), (start+uintptr(len(memory)))&^(page-1)
		advise(low, int(high-low), unix.MADV_DONTNEED)
		runtime.KeepAlive(memory)
	}
}
