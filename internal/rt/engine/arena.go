package engine

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const (
	cacheLine    = 64
	slabSize     = 1 << 20
	smallestSize = 6  // log2 of the smallest block
	largestCut   = 18 // log2 of the largest block that is cut from a slab; a larger one is a mapping of its own
	largestKept  = 23 // log2 of the most bytes that are kept for reuse in freed blocks of that kind
)

// arena hands out cache-line-aligned blocks of mapped memory in powers of two.
// Pages that are never touched cost nothing, so the rounding is mostly free.
type arena struct {
	spare     [largestKept + 1]uintptr // freed blocks by size, linked by their first word
	used      int                      // bytes in the blocks that are cut from slabs and not freed
	trimBelow int                      // the value of used at which slabs are worth giving back: see trim.go
	slabs     int                      // that blocks are cut from
	kept      int                      // bytes in the freed blocks that are mappings of their own

	blocks, lasting remainder // of the newest slabs for alloc and for fresh
	mappings        queue
}

type remainder struct{ next, end uintptr }

// mapping is the header of each.
type mapping struct {
	chain
	size int
	// In a slab for alloc: the bytes that have been cut from it, and those of them that trim has found free.
	cut, free int
}

func sizeClass(n int) int { return bits.Len(uint(n-1) | (1<<smallestSize - 1)) }

// alloc returns n > 0 bytes with any contents.
func (a *arena) alloc(n int) uintptr {
	class := sizeClass(n)
	if class > largestCut {
		return a.allocLarge(n)
	}
	a.used += 1 << class
	if block := a.spare[class]; block != 0 {
		a.spare[class] = *raw.At[uintptr](block)
		return block
	}
	return a.cutBlock(1 << class)
}

// allocFilled is alloc for a block that will be written from end to end.
func (a *arena) allocFilled(n int) uintptr {
	block := a.alloc(n)
	if sizeClass(n) > largestKept { // it is new, and would take a fault for every small page
		advise(block-cacheLine, cacheLine+n, unix.MADV_HUGEPAGE)
	}
	return block
}

func (a *arena) allocLarge(n int) uintptr {
	class := sizeClass(n)
	if class > largestKept {
		return a.newMapping(n)
	}
	block := a.spare[class]
	if block == 0 {
		return a.newMapping(1 << class)
	}
	a.spare[class], a.kept = *raw.At[uintptr](block), a.kept-1<<class
	return block
}

func (a *arena) cutBlock(n int) uintptr {
	if a.blocks.next+uintptr(n) > a.blocks.end {
		a.newSlab()
	}
	block := a.blocks.next
	a.blocks.next += uintptr(n)
	slabOf(block).cut += n
	return block
}

// newSlab maps one at a multiple of its size, so that a block's address leads to its header.
func (a *arena) newSlab() {
	wide := mapMemory(-1, 0, 2*slabSize)
	addr := (wide + slabSize) &^ (slabSize - 1)
	unmapMemory(wide, int(addr-wide))
	if after := int(wide + slabSize - addr); after > 0 {
		unmapMemory(addr+slabSize, after)
	}
	a.blocks = remainder{a.adopt(addr, slabSize), addr + slabSize}
	a.slabs++
	if a.slabs > manySlabs {
		a.trimBelow = a.used / 2
	}
}

func slabOf(block uintptr) *mapping { return raw.At[mapping](block &^ (slabSize - 1)) }

// fresh returns n zero bytes that are never freed; n is a multiple of a cache line.
func (a *arena) fresh(n int) uintptr {
	if n > slabSize/4 {
		return a.newMapping(n)
	}
	if a.lasting.next+uintptr(n) > a.lasting.end {
		a.lasting.next = a.newMapping(slabSize)
		a.lasting.end = a.lasting.next + slabSize
	}
	a.lasting.next += uintptr(n)
	return a.lasting.next - uintptr(n)
}

func (a *arena) newMapping(n int) uintptr { return a.adopt(mapMemory(-1, 0, cacheLine+n), cacheLine+n) }

// adopt writes the header of a new mapping, and returns the address after it.
func (a *arena) adopt(addr uintptr, size int) uintptr {
	m := raw.At[mapping](addr)
	m.size = size
	a.mappings.push(&m.chain)
	return addr + cacheLine
}

func (a *arena) unmap(m *mapping) {
	a.mappings.remove(&m.chain)
	unmapMemory(raw.Addr(m), m.size)
}

// free takes back a block, given the size that was asked for.
func (a *arena) free(block uintptr, n int) {
	class := sizeClass(n)
	if class > largestCut {
		a.freeLarge(block, class)
		return
	}
	a.used -= 1 << class
	*raw.At[uintptr](block) = a.spare[class]
	a.spare[class] = block
}

// freeLarge prefers to keep the newest, which is the likeliest to be wanted again.
func (a *arena) freeLarge(block uintptr, class int) {
	if class > largestKept {
		a.unmap(raw.At[mapping](block - cacheLine))
		return
	}
	a.keepAtMost(1<<largestKept - 1<<class)
	*raw.At[uintptr](block) = a.spare[class]
	a.spare[class], a.kept = block, a.kept+1<<class
}

// keepAtMost unmaps freed blocks that are mappings of their own, the largest first, until so many bytes are left.
func (a *arena) keepAtMost(bytes int) {
	for class := largestKept; a.kept > bytes; {
		if a.spare[class] == 0 {
			class--
		} else {
			a.unmap(raw.At[mapping](a.allocLarge(1<<class) - cacheLine))
		}
	}
}

func (a *arena) release() {
	for a.mappings.head != 0 {
		a.unmap(first[mapping](&a.mappings))
	}
}
