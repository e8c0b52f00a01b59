package cpu

import "github.com/tutti-mpi/tutti/internal/rt/raw"

// CacheLine is the size of a cache line, in bytes.
const CacheLine = 64

// WholeLines rounds a size up to a multiple of CacheLine.
func WholeLines(n int) int { return (n + CacheLine - 1) &^ (CacheLine - 1) }

// LongCopy is the size from which Copy can be faster than memmove.
const LongCopy = 8 << 10

// PrefetchBatch is how many cache lines the writer of a burst prefetches at once, so that their misses overlap.
const PrefetchBatch = 16

// PrefetchByStore takes n cache lines for writing, by a store to the ninth byte of each. AMD's
// processors ignore a prefetch instruction for a line that they share with another core.
func PrefetchByStore(addr uintptr, n int) {
	for i := range uintptr(n) {
		*raw.At[byte](addr + i*CacheLine + 8) = 0
	}
}
