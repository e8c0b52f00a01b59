package mpi

import (
	"slices"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

// Dims returns the dimensions of a grid with the given number of ranks. It keeps the non-zero
// values of given, and replaces the zeros with values that are as nearly equal as possible, largest
// first.
func Dims(ranks int, given ...int) ([]int, error) {
	dims, err := topo.Dims(ranks, given)
	return dims, named("Dims", err)
}

// Cart returns a communicator of c's first ranks, laid out as a grid whose last dimension varies
// fastest. Ranks that are left over get nil. A nil periodic means that no dimension wraps. It is
// collective.
//
//go:noinline
func (c *Comm) Cart(dims []int, periodic []bool) (*Comm, error) {
	caller := cpu.Caller()
	if periodic == nil {
		periodic = make([]bool, len(dims))
	}
	return c.derive("Cart", caller, func() (*core.Comm, error) {
		if len(periodic) != len(dims) {
			return nil, fault.New(fault.Dims, "periodic has %d elements, and dims has %d", len(periodic), len(dims))
		}
		return c.core.Cart(topo.Grid{Dims: dims, Periodic: periodic}, caller)
	})
}

// CartSub splits a grid into grids of the dimensions that are kept, such as its rows. It is collective.
//
//go:noinline
func (c *Comm) CartSub(keep ...bool) (*Comm, error) {
	caller := cpu.Caller()
	return c.derive("CartSub", caller, func() (*core.Comm, error) { return c.core.CartSub(keep, caller) })
}

// CartCoords returns where a rank is in the grid.
func (c *Comm) CartCoords(rank int) ([]int, error) { return c.cartCoords(rank, make([]int, 0, 4)) }

// cartCoords uses room if that is large enough. CartCoords is inlined, so room can be on its caller's stack.
func (c *Comm) cartCoords(rank int, room []int) ([]int, error) {
	err := c.usable()
	if err == nil {
		err = c.core.Topology.NeedRank(topo.Cart, rank, c.core.Size())
	}
	if err != nil {
		return nil, named("CartCoords", err)
	}
	coords := append(room, c.core.Topology.Dims...)
	topo.Coords(c.core.Topology.Grid, rank, coords)
	return coords, nil
}

// CartRank returns the rank at the coordinates, which wrap in periodic dimensions.
func (c *Comm) CartRank(coords ...int) (int, error) {
	err := c.usable()
	if err == nil {
		err = c.core.Topology.Need(topo.Cart)
	}
	if err != nil {
		return ProcNull, named("CartRank", err)
	}
	rank, err := topo.RankAt(c.core.Topology.Grid, coords)
	return rank, named("CartRank", err)
}

// CartShift returns the ranks at a distance behind and ahead of the caller in one dimension. Beyond
// the edge of the grid it gives [ProcNull].
func (c *Comm) CartShift(dim, distance int) (source, dest int, err error) {
	if err := c.usable(); err != nil {
		return ProcNull, ProcNull, named("CartShift", err)
	}
	source, dest, err = c.core.Topology.CartShift(c.core.Rank, dim, distance)
	return source, dest, named("CartShift", err)
}

// Graph returns a communicator of the same ranks, in which the caller receives from sources and
// sends to targets. Both ends must list each edge. It is collective.
//
//go:noinline
func (c *Comm) Graph(sources, targets []int) (*Comm, error) {
	caller := cpu.Caller()
	return c.derive("Graph", caller, func() (*core.Comm, error) {
		return c.core.Adjacent(topo.Neighbors{Ranks: slices.Clone(sources)}, topo.Neighbors{Ranks: slices.Clone(targets)}, false, caller)
	})
}

// Neighbors returns the ranks that the caller receives from and sends to in a neighborhood
// collective. In a grid both lists have the ranks below and above it, in each dimension in turn.
func (c *Comm) Neighbors() (sources, targets []int) { return c.neighbors(make([]int, 0, 16)) }

// neighbors uses room if that is large enough. Neighbors is inlined, so room can be on its caller's stack.
func (c *Comm) neighbors(room []int) (sources, targets []int) {
	if c.null() || c.core.Topology == nil {
		return nil, nil
	}
	sources = append(room, c.core.Topology.In.Ranks...)
	return slices.Clip(sources), append(sources[len(sources):], c.core.Topology.Out.Ranks...)
}
