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

// A cut selects, from a dimension of size indices, count blocks of length that
// start at first and are period apart, then rest indices where the next would start.
type cut struct{ size, first, count, length, period, rest int }

// Subarray returns the type of the box of subsizes at starts in an array of sizes.
func Subarray(sizes, subsizes, starts []int, order int, old *Type) (*Type, error) {
	if err := checkArray(order, old, sizes, subsizes, starts); err != nil {
		return nil, err
	}
	cuts := make([]cut, len(sizes))
	for d, size := range sizes {
		if subsizes[d] < 0 || starts[d] < 0 || starts[d] > size-subsizes[d] {
			return nil, fault.New(fault.Arg, "%d elements from index %d do not fit dimension %d, of size %d",
				subsizes[d], starts[d], d, size)
		}
		cuts[d] = cut{size: size, first: starts[d], rest: subsizes[d]}
	}
	return array(CombinerSubarray, slices.Concat([]int{len(sizes)}, sizes, subsizes, starts, []int{order}), cuts, order, old)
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
	cuts := make([]cut, len(gsizes))
	for d, gsize := range gsizes {
		length, err := blockLength(d, gsize, distribs[d], dargs[d], psizes[d])
		if err != nil {
			return nil, err
		}
		grid /= psizes[d]
		cuts[d] = deal(gsize, length, psizes[d], rank/grid%psizes[d])
	}
	args := slices.Concat([]int{size, rank, len(gsizes)}, gsizes, distribs, dargs, psizes, []int{order})
	return array(CombinerDarray, args, cuts, order, old)
}

// blockLength expresses the distribution of dimension d as a cyclic one.
func blockLength(d, gsize, distrib, darg, procs int) (int, error) {
	least := (gsize-1)/procs + 1
	switch {
	case distrib == DistributeNone:
		return max(gsize, 1), nil
	case distrib != DistributeBlock && distrib != DistributeCyclic:
		return 0, fault.New(fault.Arg, "dimension %d has the unknown distribution %d", d, distrib)
	case darg == DefaultDarg && distrib == DistributeBlock:
		return max(least, 1), nil
	case darg == DefaultDarg:
		return 1, nil
	case darg < 1:
		return 0, fault.New(fault.Arg, "block size %d of dimension %d is not positive", darg, d)
	case distrib == DistributeBlock && darg < least:
		return 0, fault.New(fault.Arg, "%d blocks of %d do not cover dimension %d, of size %d", procs, darg, d, gsize)
	}
	return darg, nil
}

// deal returns what process me gets when size indices are dealt out in blocks of length.
func deal(size, length, procs, me int) cut {
	whole := size / length
	c := cut{size: size, count: whole / procs, length: length}
	if me < whole%procs {
		c.count++
	} else if me == whole%procs {
		c.rest = size % length
	}
	// Unused products could overflow.
	if me <= whole {
		c.first = me * length
	}
	if procs <= whole-me {
		c.period = procs * length
	}
	return c
}

// array applies the cuts from the innermost dimension outwards.
func array(combiner Combiner, args []int, cuts []cut, order int, old *Type) (*Type, error) {
	if order == OrderC {
		slices.Reverse(cuts)
	}
	t := old
	for _, c := range cuts {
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
