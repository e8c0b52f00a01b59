package datatype

// Order is how the runs of a type follow one another.
type Order uint8

// The orders, from the weakest to the strictest.
const (
	Decreasing  Order = iota // some run starts before the previous one starts
	Overlapping              // some run starts inside the previous one
	Increasing               // every run starts after the previous one ends
)

// Order returns the order of the runs of one element.
func (t *Type) Order() Order { return t.layout.runOrder().order }

// runOrder is the order of a piece's runs, and where the last run starts and ends, relative to the
// piece's first byte.
type runOrder struct {
	order     Order
	last, end int
}

// then returns the order of c's runs followed by next's, which start at off.
func (c runOrder) then(next runOrder, off int) runOrder {
	order := min(c.order, next.order)
	if off < c.last {
		order = Decreasing
	} else if off < c.end {
		order = min(order, Overlapping)
	}
	return runOrder{order, off + next.last, off + next.end}
}

func (p *piece) runOrder() runOrder {
	if p.node == nil {
		return runOrder{Increasing, 0, p.size}
	}
	return p.node.order
}
