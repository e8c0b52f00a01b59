package datatype

import (
	"math"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// MaxDepth is how deep constructors may be nested.
const MaxDepth = 1_000_000

// A builder collects blocks of existing types into a new type. Its arithmetic methods record any
// overflow, which finish reports.
type builder struct {
	overflow bool
	pieces   []piece
	size     int
	elements int
	external int
	align    int
	basic    *Type
	repeated *Type

	data                 span // the bytes of data
	bounds               span // the bounds of all blocks
	lbMarkers, ubMarkers span // the bounds that come from markers
}

// A span is the smallest interval that covers some others.
type span struct {
	lo, hi int
	set    bool
}

func (s *span) cover(lo, hi int) {
	if s.set {
		lo, hi = min(lo, s.lo), max(hi, s.hi)
	}
	*s = span{lo, hi, true}
}

func (b *builder) add(x, y int) int {
	sum := x + y
	b.overflow = b.overflow || (sum > x) != (y > 0)
	return sum
}

func (b *builder) sub(x, y int) int {
	diff := x - y
	b.overflow = b.overflow || (diff < x) != (y > 0)
	return diff
}

func (b *builder) mul(x, y int) int {
	product := x * y
	if x != int(int32(x)) || y != int(int32(y)) { // otherwise it fits, and a division is slow
		b.overflow = b.overflow || x != 0 && (product/x != y || x == -1 && y == math.MinInt)
	}
	return product
}

// blocks appends count blocks of length elements of old, stride bytes apart from disp on.
func (b *builder) blocks(disp, count, stride, length int, old *Type) {
	if count == 0 || length == 0 || old.void() {
		return
	}
	across, within := b.mul(count-1, stride), b.mul(length-1, old.extent)
	lowest := b.add(disp, b.add(min(across, 0), min(within, 0)))
	highest := b.add(disp, b.add(max(across, 0), max(within, 0)))
	b.measure(lowest, highest, b.mul(count, length), old)
	if old.Size() > 0 && !b.overflow {
		b.pieces = append(b.pieces, old.layout.at(disp+old.layout.off).loop(length, old.extent).loop(count, stride))
	}
}

// list gives an empty builder a block of elements of old at each displacement, which is in units of so many bytes.
// The blocks have the given lengths, or all have the only one. It is blocks for each, but much faster.
func (b *builder) list(displs []int, unit int, lengths []int, old *Type) {
	if old.void() || len(displs) == 0 {
		return
	}
	pieces, dense := make([]piece, 0, len(displs)), old.Dense(2)
	block, length, longest, total := old.layout, 1, 0, 0 // neighbours of the same length share a block
	first, last := math.MaxInt, math.MinInt              // of the displacements
	lowest, highest := math.MaxInt, math.MinInt          // of the elements' starts
	for i, disp := range displs {
		switch next := lengths[min(i, len(lengths)-1)]; {
		case next == 0:
			continue
		case dense:
			length, block.size = next, next*old.Size()
		case next != length:
			length, block = next, old.layout.loop(next, old.extent)
		}
		start, within := disp*unit, (length-1)*old.extent
		first, last, longest, total = min(first, disp), max(last, disp), max(longest, length), total+length
		lowest, highest = min(lowest, start+min(within, 0)), max(highest, start+max(within, 0))
		if block.size > 0 {
			pieces = append(pieces, block.at(start+block.off))
		}
	}
	if longest == 0 {
		return
	}
	// The loop has not overflowed if the longest block could lie at either end, and all could be that long.
	b.add(b.mul(first, unit), b.mul(longest-1, old.extent))
	b.add(b.mul(last, unit), b.mul(longest-1, old.extent))
	b.mul(longest, len(displs))
	b.pieces = pieces
	b.measure(lowest, highest, total, old)
}

// void reports whether the type adds nothing to another.
func (t *Type) void() bool { return t.Size() == 0 && !t.markedLB && !t.markedUB }

// measure adds all but the layout of n elements of old, which start at offsets from lowest to highest.
func (b *builder) measure(lowest, highest, n int, old *Type) {
	lb, ub := b.add(lowest, old.lb), b.add(highest, old.lb+old.extent)
	b.bounds.cover(lb, ub)
	if old.markedLB {
		b.lbMarkers.cover(lb, lb)
	}
	if old.markedUB {
		b.ubMarkers.cover(ub, ub)
	}
	b.size = b.add(b.size, b.mul(n, old.Size()))
	if old.Size() == 0 || b.overflow {
		return
	}
	if !b.data.set {
		b.basic, b.repeated = old.Basic(), old.signatureUnit()
	}
	b.data.cover(b.add(lowest, old.trueLB), b.add(highest, old.trueLB+old.trueExtent))
	if b.basic != old.Basic() {
		b.basic = nil
	}
	if b.repeated != old.signatureUnit() {
		b.repeated = nil
	}
	b.external += n * old.ExternalSize()
	b.elements += n * old.elements
	b.align = max(b.align, old.align)
}

// finish returns the new type. It keeps args and types, for Contents.
func (b *builder) finish(combiner Combiner, args []int, types ...*Type) (*Type, error) {
	lb, ub := b.bounds.lo, b.bounds.hi
	if b.lbMarkers.set {
		lb = b.lbMarkers.lo
	}
	if b.ubMarkers.set {
		ub = b.ubMarkers.hi
	} else if combiner == CombinerStruct && !b.lbMarkers.set && b.align > 1 {
		// As in MPICH, only a struct without markers is padded to its alignment.
		ub = b.add(ub, (lb-ub)&(b.align-1))
	}
	t := &Type{
		lb: lb, extent: b.sub(ub, lb), markedLB: b.lbMarkers.set, markedUB: b.ubMarkers.set,
		trueLB: b.data.lo, trueExtent: b.sub(b.data.hi, b.data.lo),
		align: b.align, elements: b.elements, basic: b.basic, repeated: b.repeated, external: b.external,
		combiner: combiner, args: args, types: types,
	}
	if b.overflow {
		return nil, fault.New(fault.ValueTooLarge, "the datatype's size or bounds exceed %d bytes", math.MaxInt)
	}
	for _, old := range types {
		t.depth = max(t.depth, old.depth+1)
	}
	if t.depth > MaxDepth {
		return nil, fault.New(fault.Type, "the datatype would be nested more than %d deep", MaxDepth)
	}
	t.layout = sequence(b.pieces)
	return t, nil
}

// resize overrides the bounds of the blocks collected so far.
func (b *builder) resize(lb, extent int) {
	ub := b.add(lb, extent)
	b.lbMarkers, b.ubMarkers = span{lb, lb, true}, span{ub, ub, true}
}
