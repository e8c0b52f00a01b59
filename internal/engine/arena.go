package engine

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/raw"
)

const (
	cacheLine    = 64
	slabSize     = 1 << 20
	largestKept  = 25 // log2 of the largest block that is kept for reuse when freed
	smallestSize = 6  // log2 of the smallest block
)

// arena hands out cache-line-aligned blocks of mapped memory in powers of two.
// Pages that are never touched cost nothing, so the rounding is mostly free.
type arena struct {
	spare     [largestKept + 1]uintptr // freed blocks by size, linked by their first word
	next, end uintptr                  // what is left of the newest slab
	slabs     uintptr                  // every slab, linked by its first word
}

// slab starts each mapping.
type slab struct {
	next uintptr
	size int
}

func sizeClass(n int) int { return bits.Len(uint(n-1) | (1<<smallestSize - 1)) }

// alloc returns n > 0 bytes with any contents.
func (a *arena) alloc(n int) uintptr {
	class := sizeClass(n)
	if class > largestKept {
		return mapMemory(-1, 0, n)
	}
	if block := a.spare[class]; block != 0 {
		a.spare[class] = *raw.At[uintptr](block)
		return block
	}
	return a.fresh(1 << class)
}

// fresh returns n zero bytes that were never used; n is a multiple of a cache line.
func (a *arena) fresh(n int) uintptr {
	if n > slabSize/4 {
		return a.newSlab(n)
	}
	if a.next+uintptr(n) > a.end {
		a.next = a.newSlab(slabSize)
		a.end = a.next + slabSize
	}
	a.next += uintptr(n)
	return a.next - uintptr(n)
}

func (a *arena) newSlab(n int) uintptr {
	addr := mapMemory(-1, 0, cacheLine+n)
	*raw.At[slab](addr) = slab{next: a.slabs, size: cacheLine + n}
	a.slabs = addr
	return addr + cacheLine
}

// free takes back a block, given the size that was asked for.
func (a *arena) free(block uintptr, n int) {
	class := sizeClass(n)
	if class > largestKept {
		unmapMemory(block, n)
		return
	}
	*raw.At[uintptr](block) = a.spare[class]
	a.spare[class] = block
}

func (a *arena) release() {
	for a.slabs != 0 {
		s := *raw.At[slab](a.slabs)
		unmapMemory(a.slabs, s.size)
		a.slabs = s.next
	}
}
