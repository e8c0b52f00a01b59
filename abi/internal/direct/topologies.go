package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

func (c *Call) TopoTest(comm *handle.Comm) (int, error) {
	if comm.Topology == nil {
		return handle.MPI_UNDEFINED, nil
	}
	return int(comm.Topology.Kind), nil
}

func (c *Call) CartdimGet(comm *handle.Comm) (int, error) {
	return comm.Dimensions(), comm.Topology.Need(topo.Cart)
}

func (c *Call) CartGet(comm *handle.Comm, capacity int, dims, periods, coords Output) error {
	if err := c.CartCoords(comm, comm.Rank, capacity, coords); err != nil {
		return err
	}
	flags, err := periods.take(comm.Dimensions())
	if err != nil {
		return err
	}
	for dim := range flags {
		flags[dim] = int32(handle.Bool(comm.Topology.Periodic[dim]))
	}
	return dims.fill(comm.Topology.Dims)
}

func (c *Call) CartCoords(comm *handle.Comm, rank, capacity int, coords Output) error {
	t := comm.Topology
	if err := t.NeedRank(topo.Cart, rank, comm.Members); err != nil {
		return err
	}
	if capacity < len(t.Dims) {
		return gocall.Errorf(fault.Arg, "maxdims is %d, and the grid has %d dimensions", capacity, len(t.Dims))
	}
	to, err := coords.take(len(t.Dims))
	if err == nil {
		topo.Coords(t.Grid, rank, to)
	}
	return err
}

func (c *Call) CartRank(comm *handle.Comm, coords []int32) (int, error) {
	if err := comm.Topology.Need(topo.Cart); err != nil {
		return 0, err
	}
	return topo.RankAt(comm.Topology.Grid, coords)
}

func (c *Call) CartShift(comm *handle.Comm, dim, distance int) (source, dest int, err error) {
	return comm.Topology.CartShift(comm.Rank, dim, distance)
}

func (c *Call) GraphdimsGet(comm *handle.Comm) (nodes, edges int, err error) {
	if err := comm.Topology.Need(topo.Graph); err != nil {
		return 0, 0, err
	}
	return len(comm.Topology.Index), len(comm.Topology.Edges), nil
}

func (c *Call) GraphGet(comm *handle.Comm, _, _ int, index, edges Output) error {
	if err := comm.Topology.Need(topo.Graph); err != nil {
		return err
	}
	if err := index.fill(comm.Topology.Index); err != nil {
		return err
	}
	return edges.fill(comm.Topology.Edges)
}

func (c *Call) GraphNeighborsCount(comm *handle.Comm, rank int) (int, error) {
	if err := comm.Topology.NeedRank(topo.Graph, rank, comm.Members); err != nil {
		return 0, err
	}
	return len(comm.Topology.EdgesOf(rank)), nil
}

func (c *Call) GraphNeighbors(comm *handle.Comm, rank, _ int, neighbors Output) error {
	if err := comm.Topology.NeedRank(topo.Graph, rank, comm.Members); err != nil {
		return err
	}
	return neighbors.fill(comm.Topology.EdgesOf(rank))
}

func (c *Call) DistGraphNeighborsCount(comm *handle.Comm) (in, out int, weighted bool, err error) {
	t := comm.Topology
	if err := t.Need(topo.DistGraph); err != nil {
		return 0, 0, false, err
	}
	return len(t.In.Ranks), len(t.Out.Ranks), t.Weighted, nil
}

func (c *Call) DistGraphNeighbors(comm *handle.Comm, _ int, sources Output, inWeights []int32, _ int, targets Output, outWeights []int32) error {
	t := comm.Topology
	if err := t.Need(topo.DistGraph); err != nil {
		return err
	}
	if t.Weighted {
		narrow(inWeights, t.In.Weights)
		narrow(outWeights, t.Out.Weights)
	}
	if err := sources.fill(t.In.Ranks); err != nil {
		return err
	}
	return targets.fill(t.Out.Ranks)
}
