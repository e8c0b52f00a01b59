package buffer

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// Scratch returns n bytes on the heap and their address, which is aligned for
// any element and is good while the slice is alive.
//
//go:noinline
func Scratch(n int) ([]byte, uintptr) {
	memory := make([]byte, n+cpu.CacheLine)
	return memory, uintptr(cpu.WholeLines(int(raw.Addr(&memory[0]))))
}

// DiscardScratch gives the pages of a large slice back to the system, and so loses its contents.
// The collector would take minutes to, and the next call would borrow as much again meanwhile.
func DiscardScratch(memory []byte) {
	const minSize, page = 4 << 20, sys.MaxPageSize
	if len(memory) >= minSize {
		start := raw.Addr(&memory[0])
		low, high := (start+page-1)&^(page-1), (start+uintptr(len(memory)))&^(page-1)
		sys.Advise(low, int(high-low), unix.MADV_DONTNEED)
		runtime.KeepAlive(memory)
	}
}
