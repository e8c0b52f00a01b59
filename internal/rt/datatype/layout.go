package datatype

import "slices"

// A piece says where size bytes of the packed stream lie in memory. The first
// is at offset off. The others follow in one run if node is nil, and otherwise
// lie as node says, relative to the first. Types share nodes.
type piece struct {
	off, size int
	node      *node
}

// A node is a sequence of two or more pieces, in one of three forms:
//
//	loop    each at 0, stride, 2*stride...
//	table   each at offs[0], offs[1]...
//	list    parts[0], parts[1]...
type node struct {
	count  int
	runs   int // runs of bytes in the whole tree
	each   piece
	stride int
	offs   []int
	parts  []part
	course course
}

type part struct {
	piece
	start int // bytes of the stream in the parts before
}

func (p piece) runs() int {
	if p.node == nil {
		return 1
	}
	return p.node.runs
}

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
	case n != nil && n.offs == nil && n.parts == nil && stride == n.count*n.stride:
		all.node = &node{count: count * n.count, runs: count * n.runs, each: n.each, stride: n.stride}
	default:
		all.node = &node{count: count, runs: count * p.runs(), each: p.at(0), stride: stride}
	}
	return all.finished()
}

// sequence returns the cheapest form of the pieces, none of them empty, taken in order.
func sequence(pieces []piece) piece {
	if len(pieces) == 0 {
		return piece{}
	}
	merged := mergeRuns(pieces)
	switch {
	case alike(merged):
		return table(merged)
	case alike(pieces) && 4*len(merged) > len(pieces):
		// A few neighbours that happen to touch are not worth the loss of a fixed size.
		return table(pieces)
	}
	n := &node{count: len(merged), parts: make([]part, len(merged))}
	all := piece{off: merged[0].off, node: n}
	for i, p := range merged {
		n.parts[i] = part{p.at(p.off - all.off), all.size}
		n.runs += p.runs()
		all.size += p.size
	}
	return all.finished()
}

func mergeRuns(pieces []piece) []piece {
	merged := append(make([]piece, 0, len(pieces)), pieces[0])
	for _, p := range pieces[1:] {
		if last := &merged[len(merged)-1]; last.node == nil && p.node == nil && last.off+last.size == p.off {
			last.size += p.size
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// alike reports whether the pieces differ only in their offsets.
func alike(pieces []piece) bool {
	return !slices.ContainsFunc(pieces, func(p piece) bool { return p.at(0) != pieces[0].at(0) })
}

// table returns the sequence of pieces that are alike, as a loop if they are evenly spaced.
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
	return piece{first.off, count * first.size, &node{count: count, runs: count * first.runs(), each: first.at(0), offs: offs}}.finished()
}
