package datatype

import "slices"

func (p piece) at(off int) piece {
	p.off = off
	return p
}

// loop returns count copies of p, stride bytes apart.
func (p piece) loop(count, stride int) piece {
	all := piece{off: p.off, size: count * p.size}
	switch n := p.node; {
	case all.size == 0:
		return piece{}
	case count == 1:
		return p
	case n == nil && stride == p.size:
		return all
	case n != nil && n.offs == nil && n.parts == nil && stride == n.count*n.stride:
		all.node = &node{count: count * n.count, runs: count * n.runs, each: n.each, stride: n.stride}
	default:
		all.node = &node{count: count, runs: count * p.runs(), each: p.at(0), stride: stride}
	}
	return all.withOrder()
}

// sequence returns the cheapest form of the pieces, none of them empty, taken in order. It overwrites them.
func sequence(pieces []piece) piece {
	if len(pieces) == 0 {
		return piece{}
	}
	// Merging a few runs that happen to be adjacent would lose the fast loop for one run size.
	if sameShape(pieces) {
		if count, even := afterMerging(pieces); !even && 4*count > len(pieces) {
			return table(pieces)
		}
	}
	merged := mergeRuns(pieces)
	if sameShape(merged) {
		return table(merged)
	}
	n := &node{count: len(merged), parts: make([]part, len(merged))}
	all := piece{off: merged[0].off, node: n}
	for i, p := range merged {
		n.parts[i] = part{p.at(p.off - all.off), all.size}
		n.runs += p.runs()
		all.size += p.size
	}
	return all.withOrder()
}

// adjoins reports whether p and next are runs that make one.
func (p *piece) adjoins(next *piece) bool {
	return p.node == nil && next.node == nil && p.off+p.size == next.off
}

// afterMerging returns how many pieces mergeRuns would leave, and whether each would be made of equally many.
func afterMerging(pieces []piece) (count int, even bool) {
	even = true
	for start, each, i := 0, 0, 1; i <= len(pieces); i++ {
		if i == len(pieces) || !pieces[i-1].adjoins(&pieces[i]) {
			even = even && (count == 0 || i-start == each)
			start, each, count = i, i-start, count+1
		}
	}
	return count, even
}

// mergeRuns merges adjacent runs, in place.
func mergeRuns(pieces []piece) []piece {
	merged := pieces[:1]
	for _, p := range pieces[1:] {
		if last := &merged[len(merged)-1]; last.adjoins(&p) {
			last.size += p.size
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// sameShape reports whether the pieces differ only in their offsets.
func sameShape(pieces []piece) bool {
	size, nd := pieces[0].size, pieces[0].node
	return !slices.ContainsFunc(pieces, func(p piece) bool { return p.size != size || p.node != nd })
}

// table returns the sequence of pieces that have the same shape, as a loop if they are evenly
// spaced.
func table(pieces []piece) piece {
	first, count := pieces[0], len(pieces)
	if count == 1 {
		return first
	}
	offs := make([]int, count)
	stride, even := pieces[1].off-first.off, true
	for i, p := range pieces {
		offs[i] = p.off - first.off
		even = even && offs[i] == i*stride
	}
	if even {
		return first.loop(count, stride)
	}
	return piece{first.off, count * first.size, &node{count: count, runs: count * first.runs(), each: first.at(0), offs: offs}}.withOrder()
}

// withOrder computes the run order of p's newly made node, if it has one, and returns p.
func (p piece) withOrder() piece {
	nd := p.node
	if nd == nil {
		return p
	}
	c, each := runOrder{order: Increasing}, nd.each.runOrder()
	switch {
	case nd.parts != nil:
		for i := range nd.parts {
			c = c.then(nd.parts[i].runOrder(), nd.parts[i].off)
		}
	case nd.offs != nil:
		for _, off := range nd.offs {
			c = c.then(each, off)
		}
	default:
		last := (nd.count - 1) * nd.stride
		c = runOrder{each.then(each, nd.stride).order, last + each.last, last + each.end}
	}
	nd.order = c
	return p
}
