package rmaop

import "math/rand/v2"

// Containing returns the range that holds addr, or an empty run.
func (s RangeSet) Containing(addr int) Run {
	if n := s.after(addr); n != nil && n.At <= addr {
		return n.Run
	}
	return Run{}
}

// Add adds r, unless it overlaps a range, which it then returns.
func (s *RangeSet) Add(r Run) (other Run, added bool) {
	if n := s.after(r.At); n != nil && n.At < r.At+r.Size {
		return n.Run, false
	}
	below, above := split(s.root, r.At)
	s.root = join(join(below, &node{Run: r, priority: rand.Uint32()}), above)
	return Run{}, true
}

// Remove removes the range that starts at addr, and reports whether there was one.
func (s *RangeSet) Remove(addr int) bool {
	for link := &s.root; *link != nil; {
		switch n := *link; {
		case addr < n.At:
			link = &n.left
		case addr > n.At:
			link = &n.right
		default:
			*link = join(n.left, n.right)
			return true
		}
	}
	return false
}

// split divides a tree into the ranges that start below addr, and the others.
func split(n *node, addr int) (below, above *node) {
	if n == nil {
		return nil, nil
	}
	if n.At < addr {
		n.right, above = split(n.right, addr)
		return n, above
	}
	below, n.left = split(n.left, addr)
	return below, n
}

// join is the inverse of split.
func join(below, above *node) *node {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below.right = join(below.right, above)
		return below
	}
	above.left = join(below, above.left)
	return above
}
