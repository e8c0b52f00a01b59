package core

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

// Ranks keep their order in every topology.

// withTopology returns a communicator of the first n ranks, or nil on the others.
func (c *Comm) withTopology(n int, view func() *topo.Topology, caller uintptr) (*Comm, error) {
	g, err := c.group.Incl(group.Consecutive(0, n))
	if err != nil {
		return nil, err
	}
	made, err := c.Create(g, caller)
	if made != nil {
		made.Topology = view()
	}
	return made, err
}

// Cart returns a communicator laid out as a grid, or nil on a rank that is left over.
func (c *Comm) Cart(g topo.Grid, caller uintptr) (*Comm, error) {
	n, err := g.Size(c.Size())
	if err := cmp.Or(c.NeedIntra(), err); err != nil {
		return nil, err
	}
	return c.withTopology(n, func() *topo.Topology { return topo.OfGrid(g, c.Rank) }, caller)
}

// CartSub splits a grid into grids of the kept dimensions.
func (c *Comm) CartSub(keep []bool, caller uintptr) (*Comm, error) {
	t := c.Topology
	if err := t.Need(topo.Cart); err != nil {
		return nil, err
	}
	if len(keep) != len(t.Dims) {
		return nil, fault.New(fault.Dims, "%d choices, for a grid of %d dimensions", len(keep), len(t.Dims))
	}
	sub, which := t.Sub(keep, c.Rank)
	made, err := c.Split(which, 0, caller)
	if made != nil {
		made.Topology = topo.OfGrid(sub, made.Rank)
	}
	return made, err
}

// Graph returns a communicator with a graph that every rank gives whole, or nil on a rank that is left over.
func (c *Comm) Graph(index, edges []int, caller uintptr) (*Comm, error) {
	if err := cmp.Or(c.NeedIntra(), topo.CheckGraph(index, edges, c.Size())); err != nil {
		return nil, err
	}
	return c.withTopology(len(index), func() *topo.Topology { return topo.OfGraph(index, edges, c.Rank) }, caller)
}

// Adjacent returns a communicator with a graph of which each rank gives its own edges. It keeps the slices.
func (c *Comm) Adjacent(in, out topo.Neighbors, weighted bool, caller uintptr) (*Comm, error) {
	if err := cmp.Or(c.NeedIntra(), in.Check("sources", c.Size()), out.Check("destinations", c.Size())); err != nil {
		return nil, err
	}
	return c.withTopology(c.Size(), func() *topo.Topology {
		return &topo.Topology{Kind: topo.DistGraph, In: in, Out: out, Weighted: weighted}
	}, caller)
}

// DistGraph returns a communicator with a graph of which any rank may give any edges: one from from[i] to to.Ranks[i],
// for each i.
func (c *Comm) DistGraph(from []int, to topo.Neighbors, weighted bool, caller uintptr) (*Comm, error) {
	n := c.Size()
	if err := cmp.Or(c.NeedIntra(), topo.Neighbors{Ranks: from}.Check("sources", n), to.Check("destinations", n)); err != nil {
		return nil, err
	}
	// Each end of an edge is told its direction, the other end and its weight.
	const inward, outward, width = 0, 1, 3
	lists := make([][]int64, n)
	for i, source := range from {
		target, weight := to.Ranks[i], int64(1)
		if to.Weights != nil {
			weight = int64(to.Weights[i])
		}
		lists[source] = append(lists[source], outward, int64(target), weight)
		lists[target] = append(lists[target], inward, int64(source), weight)
	}
	received, err := c.sendToEach(lists, caller)
	if err != nil {
		return nil, err
	}
	var ends [2]topo.Neighbors
	for ; len(received) > 0; received = received[width:] {
		e := &ends[received[0]]
		e.Ranks, e.Weights = append(e.Ranks, int(received[1])), append(e.Weights, int(received[2]))
	}
	return c.Adjacent(ends[inward], ends[outward], weighted, caller)
}

// sendToEach sends lists[i] to rank i, and returns all that this rank receives, in rank order.
func (c *Comm) sendToEach(lists [][]int64, caller uintptr) ([]int64, error) {
	counts, region := HeapWords(len(lists))
	sendCounts, recvCounts := make([]int, len(lists)), make([]int, len(lists))
	for rank, list := range lists {
		counts[rank], sendCounts[rank] = int64(len(list)), len(list)
	}
	region.Count = 1
	if err := c.Collective(&Arguments{Kind: plan.Alltoall, Send: Region{Addr: InPlace}, Recv: region, Caller: caller}); err != nil {
		return nil, err
	}
	recvTotal := 0
	for rank, count := range counts {
		recvCounts[rank] = int(count)
		recvTotal += int(count)
	}
	a := Arguments{Kind: plan.Alltoallv, Caller: caller}
	a.SendVector.Counts, a.RecvVector.Counts = buffer.IntsOf(sendCounts), buffer.IntsOf(recvCounts)
	all := slices.Concat(lists...)
	var out, in []int64
	out, a.Send = HeapWords(len(all) + 1)
	in, a.Recv = HeapWords(recvTotal + 1)
	copy(out, all)
	err := c.Collective(&a)
	runtime.KeepAlive(out)
	return in[:recvTotal], err
}
