package arena

import (
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/list"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

// After a burst, memory goes back to the system. An arena of more than manySlabs looks
// for free slabs each time the amount in use has halved. It keeps keptSlabs for reuse.
const manySlabs, keptSlabs = 16, 4

// ShouldTrim reports whether enough has been freed to make Trim worth its cost.
func (a *Arena) ShouldTrim() bool { return a.used < a.trimBelow }

// Trim unmaps slabs whose blocks are all free.
func (a *Arena) Trim() {
	for class := minClass; class <= maxSlabClass; class++ {
		for block := a.free[class]; block != 0; block = *raw.At[uintptr](block) {
			slabOf(block).free += 1 << class
		}
	}
	const toUnmap = -1 // a value of mapping.free
	newest := slabOf(a.blocks.end - 1)
	for m := list.First[mapping](&a.mappings); m != nil; m = list.Next[mapping](&m.Node) {
		empty := m.cut > 0 && m.free == m.cut
		m.free = 0
		if empty && m != newest && a.slabs > keptSlabs {
			m.free = toUnmap
			a.slabs--
		}
	}
	for class := minClass; class <= maxSlabClass; class++ {
		for link := &a.free[class]; *link != 0; {
			if slabOf(*link).free == toUnmap {
				*link = *raw.At[uintptr](*link)
			} else {
				link = raw.At[uintptr](*link)
			}
		}
	}
	for m := list.First[mapping](&a.mappings); m != nil; {
		next := list.Next[mapping](&m.Node)
		if m.free == toUnmap {
			a.unmap(m)
		}
		m = next
	}
	a.trimBelow = 0
	if a.slabs > 2*keptSlabs {
		a.trimBelow = a.used / 2
	}
}

// ShrinkCache unmaps freed large blocks, the largest first, until at most so many bytes of them are left.
func (a *Arena) ShrinkCache(bytes int) {
	for class := maxCached; a.cached > bytes; {
		if a.free[class] == 0 {
			class--
		} else {
			a.unmap(headerOf(a.allocLarge(1 << class)))
		}
	}
}

// Discard gives back the pages of a block of over 256 KiB from Permanent. It stays mapped, and reads as zeroes.
func Discard(block uintptr) {
	m := headerOf(block)
	header := *m
	sys.Advise(raw.Addr(m), m.size, unix.MADV_DONTNEED)
	*m = header
}
