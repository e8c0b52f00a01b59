package rmaop

import (
	"github.com/tutti-mpi/tutti/internal/rt/arena"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// RangeSet is a set of address ranges that are not empty and do not overlap. Its methods take logarithmic time.
type RangeSet struct {
	root      tree
	onDevices int // how many of the ranges are in GPU memory
}

type tree = raw.Ref[node]

// node belongs to a treap: a search tree by address, and a heap by a hash of that. It lives in an arena.
type node struct {
	Run
	base        uintptr // 0, or for memory on a device what turns the range's addresses into device addresses
	left, right raw.Ref[node]
}

func (n *node) priority() uint64 {
	h := uint64(n.At) * raw.HashFactor
	return (h ^ h>>32) * raw.HashFactor
}

// after returns the first range that ends beyond addr, or nil.
func (s RangeSet) after(addr int) (first *node) {
	for n := s.root.Ptr(); n != nil; {
		if n.At+n.Size <= addr {
			n = n.right.Ptr()
		} else if n.At <= addr {
			return n
		} else {
			first, n = n, n.left.Ptr()
		}
	}
	return first
}

// covers reports whether all of r is in one range, or in several that touch and have one base.
func (s RangeSet) covers(r Run) bool {
	first := s.after(r.At)
	for n := first; n != nil && n.At <= r.At && n.base == first.base; n = s.after(r.At) {
		inside := n.At + n.Size - r.At
		if inside >= r.Size {
			return true
		}
		r = Run{At: r.At + inside, Size: r.Size - inside}
	}
	return false
}

// Containing returns the range that holds addr and its base, or an empty run.
func (s RangeSet) Containing(addr int) (r Run, base uintptr) {
	if n := s.after(addr); n != nil && n.At <= addr {
		return n.Run, n.base
	}
	return Run{}, 0
}

// Add adds r, unless it overlaps a range, which it then returns.
func (s *RangeSet) Add(memory *arena.Arena, r Run, base uintptr) (other Run, added bool) {
	if n := s.after(r.At); n != nil && n.At < r.At+r.Size {
		return n.Run, false
	}
	n := arena.New[node](memory)
	*n = node{Run: r, base: base}
	if base != 0 {
		s.onDevices++
	}
	below, above := split(s.root, r.At)
	s.root = join(join(below, raw.RefTo(n)), above)
	return Run{}, true
}

// Remove removes the range that starts at addr, and reports whether there was one.
func (s *RangeSet) Remove(memory *arena.Arena, addr int) bool {
	for link := &s.root; *link != 0; {
		switch n := link.Ptr(); {
		case addr < n.At:
			link = &n.left
		case addr > n.At:
			link = &n.right
		default:
			*link = join(n.left, n.right)
			if n.base != 0 {
				s.onDevices--
			}
			arena.Delete(memory, n)
			return true
		}
	}
	return false
}

// Clear removes all the ranges.
func (s *RangeSet) Clear(memory *arena.Arena) {
	for s.root != 0 {
		s.Remove(memory, s.root.Ptr().At)
	}
}

// split divides a tree into the ranges that start below addr, and the others.
func split(t tree, addr int) (below, above tree) {
	n := t.Ptr()
	if n == nil {
		return 0, 0
	}
	if n.At < addr {
		n.right, above = split(n.right, addr)
		return t, above
	}
	below, n.left = split(n.left, addr)
	return below, t
}

// join is the inverse of split.
func join(below, above tree) tree {
	switch b, a := below.Ptr(), above.Ptr(); {
	case b == nil:
		return above
	case a == nil:
		return below
	case b.priority() > a.priority():
		b.right = join(b.right, above)
		return below
	default:
		a.left = join(below, a.left)
		return above
	}
}
