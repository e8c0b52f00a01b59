package rmaop

// RangeSet is a set of address ranges that are not empty and do not overlap. Its methods take logarithmic time.
type RangeSet struct{ root *node }

// node belongs to a treap: a search tree by address, and a heap by its random priority.
type node struct {
	Run
	priority    uint32
	left, right *node
}

// after returns the first range that ends beyond addr, or nil.
func (s RangeSet) after(addr int) (first *node) {
	for n := s.root; n != nil; {
		if n.At+n.Size <= addr {
			n = n.right
		} else if n.At <= addr {
			return n
		} else {
			first, n = n, n.left
		}
	}
	return first
}

// covers reports whether all of r is in one range, or in several that touch.
func (s RangeSet) covers(r Run) bool {
	for n := s.after(r.At); n != nil && n.At <= r.At; n = s.after(r.At) {
		inside := n.At + n.Size - r.At
		if inside >= r.Size {
			return true
		}
		r = Run{At: r.At + inside, Size: r.Size - inside}
	}
	return false
}
