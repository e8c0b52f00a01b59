package datatype

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// The storage orders, the distributions and the default block size of a
// distribution. The numbers are MPICH's.
const (
	OrderC       = 56
	OrderFortran = 57

	DistributeBlock  = 121
	DistributeCyclic = 122
	DistributeNone   = 123

	DefaultDarg = -49767
)

// A selection picks indices from one array dimension of the given size: count blocks of length
// indices, the first at first and each period after the previous one, then a last block of rest
// indices.
type selection struct{ size, first, count, length, period, rest int }

// Subarray returns the type of the box of subsizes at starts in an array of sizes.
func Subarray(sizes, subsizes, starts []int, order int, old *Type) (*Type, error) {
	if err := checkArray(order, old, sizes, subsizes, starts); err != nil {
		return nil, err
	}
	selections := make([]selection, len(sizes))
	for d, size := range sizes {
		if subsizes[d] < 0 || starts[d] < 0 || starts[d] > size-subsizes[d] {
			return nil, fault.New(fault.Arg, "%d elements from index %d do not fit dimension %d, of size %d",
				subsizes[d], starts[d], d, size)
		}
		selections[d] = selection{size: size, first: starts[d], rest: subsizes[d]}
	}
	return array(CombinerSubarray, slices.Concat([]int{len(sizes)}, sizes, subsizes, starts, []int{order}), selections, order, old)
}

// Darray returns the type of rank's share of an array of gsizes that is
// distributed over a row-major grid of psizes, with size processes in all.
func Darray(size, rank int, gsizes, distribs, dargs, psizes []int, order int, old *Type) (*Type, error) {
	if err := checkArray(order, old, gsizes, distribs, dargs, psizes); err != nil {
		return nil, err
	}
	var b builder
	grid := 1
	for _, n := range psizes {
		grid = b.mul(grid, max(n, 0))
	}
	if b.overflow || grid != size || size < 1 {
		return nil, fault.New(fault.Arg, "a grid of %v does not have %d processes", psizes, size)
	}
	if rank < 0 || rank >= size {
		return nil, fault.New(fault.Rank, "rank %d is not in a grid of %d processes", rank, size)
	}
	selections := make([]selection, len(gsizes))
	for d, gsize := range gsizes {
		length, err := blockLength(d, gsize, distribs[d], dargs[d], psizes[d])
		if err != nil {
			return nil, err
		}
		grid /= psizes[d]
		selections[d] = cyclicSelection(gsize, length, psizes[d], rank/grid%psizes[d])
	}
	args := slices.Concat([]int{size, rank, len(gsizes)}, gsizes, distribs, dargs, psizes, []int{order})
	return array(CombinerDarray, args, selections, order, old)
}

// blockLength expresses the distribution of dimension d as a cyclic one.
func blockLength(d, gsize, distrib, darg, procs int) (int, error) {
	minLength := (gsize-1)/procs + 1
	switch {
	case distrib == DistributeNone:
		return max(gsize, 1), nil
	case distrib != DistributeBlock && distrib != DistributeCyclic:
		return 0, fault.New(fault.Arg, "dimension %d has the unknown distribution %d", d, distrib)
	case darg == DefaultDarg && distrib == DistributeBlock:
		return max(minLength, 1), nil
	case darg == DefaultDarg:
		return 1, nil
	case darg < 1:
		return 0, fault.New(fault.Arg, "block size %d of dimension %d is not positive", darg, d)
	case distrib == DistributeBlock && darg < minLength:
		return 0, fault.New(fault.Arg, "%d blocks of %d do not cover dimension %d, of size %d", procs, darg, d, gsize)
	}
	return darg, nil
}

// cyclicSelection returns the indices that process me owns in a block-cyclic distribution.
func cyclicSelection(size, length, procs, me int) selection {
	whole := size / length
	c := selection{size: size, count: whole / procs, length: length}
	if me < whole%procs {
		c.count++
	} else if me == whole%procs {
		c.rest = size % length
	}
	// A process with no block, or only one, needs no start or period, and the product could
	// overflow.
	if me <= whole {
		c.first = me * length
	}
	if procs <= whole-me {
		c.period = procs * length
	}
	return c
}

// array builds an array type by applying the selections from the innermost dimension outwards.
func array(combiner Combiner, args []int, selections []selection, order int, old *Type) (*Type, error) {
	if order == OrderC {
		slices.Reverse(selections)
	}
	t := old
	for _, c := range selections {
		var b builder
		b.blocks(c.first*t.extent, c.count, c.period*t.extent, c.length, t)
		b.blocks((c.first+c.count*c.period)*t.extent, 1, 0, c.rest, t)
		b.resize(0, b.mul(c.size, t.extent))
		var err error
		t, err = b.finish(combiner, args, old)
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

func checkArray(order int, old *Type, sizes []int, others ...[]int) error {
	if len(sizes) == 0 {
		return fault.New(fault.Arg, "the array has no dimensions")
	}
	for _, other := range others {
		if len(other) != len(sizes) {
			return fault.New(fault.Arg, "%d values for an array of %d dimensions", len(other), len(sizes))
		}
	}
	for d, size := range sizes {
		if size < 0 {
			return fault.New(fault.Arg, "size %d of dimension %d is negative", size, d)
		}
	}
	if order != OrderC && order != OrderFortran {
		return fault.New(fault.Arg, "order %d is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order)
	}
	return check(0, 0, old)
}
