package rmaop

// Spans are runs that do not overlap and are not empty. They are kept in a treap, so each operation costs the logarithm of their number.
type Spans struct{ root *span }

// span is a node of the treap: a search tree by address, and a heap by its random priority.
type span struct {
	Run
	priority    uint32
	left, right *span
}

// after returns the first that ends beyond addr, or nil.
func (s Spans) after(addr int) (first *span) {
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

// cover reports whether all of r is in one span, or in several that touch.
func (s Spans) cover(r Run) bool {
	for n := s.after(r.At); n != nil && n.At <= r.At; n = s.after(r.At) {
		inside := n.At + n.Size - r.At
		if inside >= r.Size {
			return true
		}
		r = Run{At: r.At + inside, Size: r.Size - inside}
	}
	return false
}
