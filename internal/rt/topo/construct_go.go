package topo

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
)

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
		t.In.Ranks = append(t.In.Ranks, g.shift(rank, dim, -1), g.shift(rank, dim, 1))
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

// Sub returns the subgrid of the kept dimensions, and the index of the copy of it that rank is in.
func (g Grid) Sub(keep []bool, rank int) (sub Grid, which int) {
	coords := make([]int, len(g.Dims))
	Coords(g, rank, coords)
	for dim, at := range coords {
		if keep[dim] {
			sub.Dims, sub.Periodic = append(sub.Dims, g.Dims[dim]), append(sub.Periodic, g.Periodic[dim])
		} else {
			which = which*g.Dims[dim] + at
		}
	}
	return sub, which
}
