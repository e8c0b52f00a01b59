package engine

import (
	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// After a burst of unexpected messages or of requests, their memory goes back to the system. A rank that has
// much of it looks for free slabs each time the amount in use has halved. Less is kept for reuse.
const (
	manySlabs, keptSlabs = 16, 4
	// In blocks of shelfLength requests:
	manyRequestBlocks, keptRequestBlocks = 8, 2
	keptBuckets                          = 1 << 14
)

// trimMessages is called after an unexpected message has been freed.
func (e *Engine) trimMessages() {
	if e.memory.used < e.memory.trimBelow {
		e.early.byKey.shrink(&e.memory)
		e.memory.trim()
	}
}

// trim unmaps slabs whose blocks are all free.
func (a *arena) trim() {
	for class := smallestSize; class <= largestCut; class++ {
		for block := a.spare[class]; block != 0; block = *raw.At[uintptr](block) {
			slabOf(block).free += 1 << class
		}
	}
	const doomed = -1 // in place of free
	newest := slabOf(a.blocks.end - 1)
	for m := first[mapping](&a.mappings); m != nil; m = raw.At[mapping](uintptr(m.next)) {
		empty := m.cut > 0 && m.free == m.cut
		m.free = 0
		if empty && m != newest && a.slabs > keptSlabs {
			m.free = doomed
			a.slabs--
		}
	}
	for class := smallestSize; class <= largestCut; class++ {
		for link := &a.spare[class]; *link != 0; {
			if slabOf(*link).free == doomed {
				*link = *raw.At[uintptr](*link)
			} else {
				link = raw.At[uintptr](*link)
			}
		}
	}
	for c := a.mappings.head; c != 0; {
		m := raw.At[mapping](uintptr(c))
		c = m.next
		if m.free == doomed {
			a.unmap(m)
		}
	}
	a.trimBelow = 0
	if a.slabs > 2*keptSlabs {
		a.trimBelow = a.used / 2
	}
}

// shrink makes a large table that is mostly empty smaller.
func (m *queueMap) shrink(a *arena) {
	if buckets := max(1<<sizeClass(4*m.used+1), keptBuckets); buckets <= m.mask {
		m.resize(a, buckets)
		a.keepAtMost(0) // the old table, and those that it grew from
	}
}

// trimRequests gives back the pages of the blocks in which no request is in use. They stay
// mapped, and read as unused requests. A block is a mapping of its own, and its first request keeps its number.
func (e *Engine) trimRequests() {
	p := &e.requests
	p.spare, p.trimBelow = 0, 0
	for i := p.shelves.n - 1; i >= 0; i-- {
		start, head := uint32(i*shelfLength), p.shelves.at(i)
		end := min(start+shelfLength, p.made)
		if head.mode == trimmed {
			continue
		}
		if i < keptRequestBlocks || end-start < shelfLength || p.anyInUse(start, end) {
			p.collect(start, end)
			continue
		}
		m := raw.At[mapping](raw.Addr(head) - cacheLine)
		header := *m
		advise(raw.Addr(m), m.size, unix.MADV_DONTNEED)
		*m, head.id, head.mode = header, start, trimmed
		p.trimmed.push(&e.memory, head)
	}
	if p.shelves.n-p.trimmed.n > 2*keptRequestBlocks {
		p.trimBelow = p.used / 2
	}
	e.posted.byKey.shrink(&e.memory)
}

func (p *requestPool) anyInUse(start, end uint32) bool {
	for id := start; id < end; id++ {
		if p.at(id).phase != unused {
			return true
		}
	}
	return false
}

// collect adds the unused requests of a range to the spare ones, the lowest first.
func (p *requestPool) collect(start, end uint32) {
	for id := end; id > start; {
		id--
		if r := p.at(id); r.phase == unused {
			r.id, r.next, p.spare = id, p.spare, raw.RefTo(&r.chain)
		}
	}
}

// reviveRequests makes the requests of a trimmed block spare again.
func (p *requestPool) reviveRequests() {
	head := p.trimmed.at(p.trimmed.n - 1)
	p.trimmed.n--
	head.mode = Standard
	p.collect(head.id, head.id+shelfLength)
}
