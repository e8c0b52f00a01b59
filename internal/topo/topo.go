// Package topo holds MPI's process topologies: grids and graphs of ranks.
package topo

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/group"
)

// Kind is a kind of topology. The numbers are MPICH's.
type Kind int

// The kinds.
const (
	Graph Kind = 1 + iota
	Cart
	DistGraph
)

func (k Kind) String() string {
	return [...]string{Graph: "graph", Cart: "Cartesian", DistGraph: "distributed graph"}[k]
}

// Topology is one rank's view of a topology. It never changes.
type Topology struct {
	Kind    Kind
	In, Out Neighbors // a grid's come in pairs, below and above in each dimension

	Grid               // of a Cart
	Index, Edges []int // of a Graph, as MPI_Graph_create takes them
	Weighted     bool  // of a DistGraph
}

// Neighbors holds the ranks at the far ends of a rank's edges in one direction.
type Neighbors struct{ Ranks, Weights []int }

// Check returns an error unless the ranks are below size and no weight is negative.
func (n Neighbors) Check(name string, size int) error {
	for i, rank := range n.Ranks {
		if rank < 0 || rank >= size {
			return fault.New(fault.Rank, "%s[%d] is %d, and the communicator has ranks 0 to %d", name, i, rank, size-1)
		}
		if n.Weights != nil && n.Weights[i] < 0 {
			return fault.New(fault.Arg, "the weight of %s[%d] is %d, which is negative", name, i, n.Weights[i])
		}
	}
	return nil
}

// OfGrid returns a rank's view of a valid grid.
func OfGrid(g Grid, rank int) *Topology {
	t := &Topology{Kind: Cart, Grid: Grid{slices.Clone(g.Dims), slices.Clone(g.Periodic)}}
	for dim := range g.Dims {
		t.In.Ranks = append(t.In.Ranks, g.Shift(rank, dim, -1), g.Shift(rank, dim, 1))
	}
	t.Out = t.In
	return t
}

// CheckGraph returns an error unless index and edges make a graph that fits in size ranks.
func CheckGraph(index, edges []int, size int) error {
	if len(index) > size {
		return fault.New(fault.Arg, "the graph has %d nodes, and the communicator has %d ranks", len(index), size)
	}
	before := 0
	for i, end := range index {
		if end < before {
			return fault.New(fault.Arg, "index[%d] is %d, less than the %d before it", i, end, before)
		}
		before = end
	}
	for i, node := range edges {
		if node < 0 || node >= len(index) {
			return fault.New(fault.Arg, "edges[%d] is %d, and the graph has nodes 0 to %d", i, node, len(index)-1)
		}
	}
	return nil
}

// OfGraph returns a rank's view of a valid graph.
func OfGraph(index, edges []int, rank int) *Topology {
	t := &Topology{Kind: Graph, Index: index, Edges: edges}
	t.In.Ranks = t.EdgesOf(rank)
	t.Out = t.In
	return t
}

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

// Size returns the ranks in the grid, or an error unless it fits in limit.
func (g Grid) Size(limit int) (int, error) {
	size := 1
	for i, n := range g.Dims {
		if n < 1 {
			return 0, fault.New(fault.Dims, "dimension %d has %d ranks", i, n)
		}
		size *= min(n, limit+1)
		if size > limit {
			return 0, fault.New(fault.Arg, "a grid of %v needs more than the communicator's %d ranks", g.Dims, limit)
		}
	}
	return size, nil
}

// Coords returns where a rank of the grid is.
func (g Grid) Coords(rank int) []int {
	coords := make([]int, len(g.Dims))
	for dim, n := range slices.Backward(g.Dims) {
		coords[dim], rank = rank%n, rank/n
	}
	return coords
}

// Rank returns the rank at the coordinates, which wrap in periodic dimensions.
func (g Grid) Rank(coords []int) (int, error) {
	if len(coords) != len(g.Dims) {
		return group.ProcNull, fault.New(fault.Dims, "%d coordinates, in a grid of %d dimensions", len(coords), len(g.Dims))
	}
	rank := 0
	for dim, n := range g.Dims {
		at := coords[dim]
		if !g.Periodic[dim] && (at < 0 || at >= n) {
			return group.ProcNull, fault.New(fault.Arg, "coordinate %d is %d, and that dimension runs from 0 to %d", dim, at, n-1)
		}
		rank = rank*n + (at%n+n)%n
	}
	return rank, nil
}

// Shift returns the rank at a distance along a dimension, or ProcNull beyond the edge.
func (g Grid) Shift(rank, dim, distance int) int {
	if g.Dims[dim] == 1 { // a grid can have any number of such dimensions, but few others
		if g.Periodic[dim] || distance == 0 {
			return rank
		}
		return group.ProcNull
	}
	coords := g.Coords(rank)
	coords[dim] += distance
	rank, _ = g.Rank(coords)
	return rank
}

// Sub returns the subgrid of the kept dimensions, and the index of the copy of it that rank is in.
func (g Grid) Sub(keep []bool, rank int) (sub Grid, which int) {
	for dim, at := range g.Coords(rank) {
		if keep[dim] {
			sub.Dims, sub.Periodic = append(sub.Dims, g.Dims[dim]), append(sub.Periodic, g.Periodic[dim])
		} else {
			which = which*g.Dims[dim] + at
		}
	}
	return sub, which
}
