// Package topo holds MPI's process topologies: grids and graphs of ranks.
package topo

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// Kind is a kind of topology. The numbers are MPICH's.
type Kind int

// The kinds.
const (
	Graph Kind = 1 + iota
	Cart
	DistGraph
)

var kindNames = [...]string{Graph: "graph", Cart: "Cartesian", DistGraph: "distributed graph"}

// Topology is one rank's view of a topology. It never changes.
type Topology struct {
	Kind    Kind
	In, Out Neighbors // a grid's come in pairs, below and above in each dimension

	Grid               // of a Cart
	Index, Edges []int // of a Graph, as MPI_Graph_create takes them
	Weighted     bool  // of a DistGraph
}

// Need returns an error unless t, which may be nil, is a topology of this kind.
func (t *Topology) Need(kind Kind) error {
	switch {
	case t == nil:
		return gocall.Errorf(fault.Topology, "the communicator has none")
	case t.Kind != kind:
		return gocall.Errorf(fault.Topology, "the communicator has a %s topology, not a %s one", kindNames[t.Kind], kindNames[kind])
	}
	return nil
}

// NeedRank is Need, for a call that names a rank of a communicator of this size.
func (t *Topology) NeedRank(kind Kind, rank, size int) error {
	if err := t.Need(kind); err != nil || uint(rank) < uint(size) {
		return err
	}
	return gocall.Errorf(fault.Rank, "the rank is %d, and the communicator has ranks 0 to %d", rank, size-1)
}

// CartShift returns the ranks at a distance behind and ahead of the rank whose view t is. t may be nil.
func (t *Topology) CartShift(rank, dim, distance int) (source, dest int, err error) {
	if err := t.Need(Cart); err != nil {
		return group.ProcNull, group.ProcNull, err
	}
	switch {
	case dim < 0 || dim >= len(t.Dims):
		return group.ProcNull, group.ProcNull, gocall.Errorf(fault.Dims, "the direction is %d, in a grid of %d dimensions", dim, len(t.Dims))
	case distance == 1:
		return t.In.Ranks[2*dim], t.In.Ranks[2*dim+1], nil
	}
	return t.shift(rank, dim, -distance), t.shift(rank, dim, distance), nil
}

// Neighbors holds the ranks at the far ends of a rank's edges in one direction.
type Neighbors struct{ Ranks, Weights []int }

// EdgesOf returns the neighbours of any node of a Graph.
func (t *Topology) EdgesOf(rank int) []int {
	if rank == 0 {
		return t.Edges[:t.Index[0]]
	}
	return t.Edges[t.Index[rank-1]:t.Index[rank]]
}

// Grid is a Cartesian topology. Ranks run through its last dimension fastest.
type Grid struct {
	Dims     []int
	Periodic []bool
}

// Coords gives where a rank of the grid is.
func Coords[T int | int32](g Grid, rank int, coords []T) {
	for dim := len(g.Dims) - 1; dim >= 0; dim-- {
		coords[dim], rank = T(rank%g.Dims[dim]), rank/g.Dims[dim]
	}
}

// RankAt returns the rank at the coordinates, which wrap in periodic dimensions.
func RankAt[T int | int32](g Grid, coords []T) (int, error) {
	if len(coords) != len(g.Dims) {
		return group.ProcNull, gocall.Errorf(fault.Dims, "%d coordinates, in a grid of %d dimensions", len(coords), len(g.Dims))
	}
	rank := 0
	for dim, n := range g.Dims {
		at, inside := g.wrap(dim, int(coords[dim]))
		if !inside {
			return group.ProcNull, gocall.Errorf(fault.Arg, "coordinate %d is %d, and that dimension runs from 0 to %d", dim, at, n-1)
		}
		rank = rank*n + at
	}
	return rank, nil
}

// wrap brings a coordinate into the grid, and reports whether it can.
func (g Grid) wrap(dim, at int) (int, bool) {
	n := g.Dims[dim]
	if uint(at) >= uint(n) && g.Periodic[dim] {
		at = (at%n + n) % n
	}
	return at, uint(at) < uint(n)
}

// shift returns the rank at a distance along a dimension, or ProcNull beyond the edge.
func (g Grid) shift(rank, dim, distance int) int {
	stride := 1
	if g.Dims[dim] > 1 { // a grid can have any number of dimensions of one rank, but few others
		for _, n := range g.Dims[dim+1:] {
			stride *= n
		}
	}
	from := rank / stride % g.Dims[dim]
	to, inside := g.wrap(dim, from+distance)
	if !inside {
		return group.ProcNull
	}
	return rank + (to-from)*stride
}
