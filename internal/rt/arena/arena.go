// Package arena is the allocator of restricted Go. Its memory is mapped, never moves, and is unknown to Go's collector.
package arena

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

const (
	slabSize     = 1 << 20
	minClass     = 6  // log2 of the smallest block
	maxSlabClass = 18 // log2 of the largest block that is cut from a slab; a larger one is a mapping of its own
	maxCached    = 23 // log2 of the most bytes that are kept for reuse in freed mappings
)

// Arena hands out cache-line-aligned blocks in powers of two. Pages that are
// never touched cost nothing, so the rounding is mostly free. The zero Arena is ready for use.
type Arena struct {
	free      [maxCached + 1]uintptr // freed blocks by size class, linked by their first word
	used      int                    // bytes in the blocks that are cut from slabs and not freed
	trimBelow int                    // the value of used at which slabs are worth giving back
	slabs     int
	cached    int // bytes in the freed blocks that are mappings of their own

	blocks, permanent remainder // of the newest slabs for Alloc and for Permanent
	mappings          list.List
}

type remainder struct{ next, end uintptr }

// mapping is the header in the first cache line of each mapping.
type mapping struct {
	list.Node
	size int
	// In a slab for Alloc: the bytes that have been cut from it, and those of them that Trim has found free.
	cut, free int
}

func headerOf(block uintptr) *mapping { return raw.At[mapping](block - cpu.CacheLine) }
func slabOf(block uintptr) *mapping   { return raw.At[mapping](block &^ (slabSize - 1)) }

func sizeClass(n int) int { return bits.Len(uint(n-1) | (1<<minClass - 1)) }

// BlockSize returns the size of the block that holds n > 0 bytes.
func BlockSize(n int) int { return 1 << (sizeClass(n) & 63) }

// Alloc returns n > 0 bytes with any contents.
//
//tutti:inline
func (a *Arena) Alloc(n int) uintptr {
	class := sizeClass(n)
	if class > maxSlabClass {
		return a.allocLarge(n)
	}
	a.used += 1 << class
	if block := a.free[class]; block != 0 {
		a.free[class] = *raw.At[uintptr](block)
		return block
	}
	return a.cutBlock(1 << class)
}

// New allocates a T with any contents.
//
//tutti:inline
func New[T any](a *Arena) *T { return raw.At[T](a.Alloc(int(unsafe.Sizeof(*new(T))))) }

// Delete frees what New has returned.
//
//tutti:inline
func Delete[T any](a *Arena, p *T) { a.Free(raw.Addr(p), int(unsafe.Sizeof(*p))) }

// AllocFilled is Alloc for a block that will be written from end to end.
func (a *Arena) AllocFilled(n int) uintptr {
	block := a.Alloc(n)
	if sizeClass(n) > maxCached { // it is new, and would take a fault for every small page
		sys.Advise(block-cpu.CacheLine, cpu.CacheLine+n, unix.MADV_HUGEPAGE)
	}
	return block
}

func (a *Arena) allocLarge(n int) uintptr {
	class := sizeClass(n)
	if class > maxCached {
		return a.newMapping(n)
	}
	block := a.free[class]
	if block == 0 {
		return a.newMapping(1 << class)
	}
	a.free[class] = *raw.At[uintptr](block)
	a.cached -= 1 << class
	return block
}

func (a *Arena) cutBlock(n int) uintptr {
	if a.blocks.next+uintptr(n) > a.blocks.end {
		a.newSlab()
	}
	block := a.blocks.next
	a.blocks.next += uintptr(n)
	slabOf(block).cut += n
	return block
}

// newSlab maps a slab at a multiple of its size, so that a block's address leads to its header.
func (a *Arena) newSlab() {
	wide := sys.Map(-1, 0, 2*slabSize)
	addr := (wide + slabSize) &^ (slabSize - 1)
	sys.Unmap(wide, int(addr-wide))
	if after := int(wide + slabSize - addr); after > 0 {
		sys.Unmap(addr+slabSize, after)
	}
	a.blocks = remainder{a.adopt(addr, slabSize), addr + slabSize}
	a.slabs++
	if a.slabs > manySlabs {
		a.trimBelow = a.used / 2
	}
}

// Permanent returns n zero bytes that are never freed.
func (a *Arena) Permanent(n int) uintptr {
	n = cpu.WholeLines(n)
	if n > slabSize/4 {
		return a.newMapping(n)
	}
	if a.permanent.next+uintptr(n) > a.permanent.end {
		a.permanent.next = a.newMapping(slabSize)
		a.permanent.end = a.permanent.next + slabSize
	}
	a.permanent.next += uintptr(n)
	return a.permanent.next - uintptr(n)
}

func (a *Arena) newMapping(n int) uintptr {
	return a.adopt(sys.Map(-1, 0, cpu.CacheLine+n), cpu.CacheLine+n)
}

// adopt writes the header of a new mapping, and returns the address after it.
func (a *Arena) adopt(addr uintptr, size int) uintptr {
	m := raw.At[mapping](addr)
	m.size = size
	a.mappings.Push(&m.Node)
	return addr + cpu.CacheLine
}

func (a *Arena) unmap(m *mapping) {
	a.mappings.Remove(&m.Node)
	sys.Unmap(raw.Addr(m), m.size)
}

// Free takes back a block, given the size that was asked for.
//
//tutti:inline
func (a *Arena) Free(block uintptr, n int) {
	class := sizeClass(n)
	if class > maxSlabClass {
		a.freeLarge(block, class)
		return
	}
	a.used -= 1 << class
	*raw.At[uintptr](block) = a.free[class]
	a.free[class] = block
}

// freeLarge prefers to cache the newest block, which is the likeliest to be wanted again.
func (a *Arena) freeLarge(block uintptr, class int) {
	if class > maxCached {
		a.unmap(headerOf(block))
		return
	}
	a.ShrinkCache(1<<maxCached - 1<<class)
	*raw.At[uintptr](block) = a.free[class]
	a.free[class] = block
	a.cached += 1 << class
}

// Release unmaps everything.
func (a *Arena) Release() {
	for !a.mappings.Empty() {
		a.unmap(list.First[mapping](&a.mappings))
	}
}
