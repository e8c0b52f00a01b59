package bind

import (
	"cmp"
	"slices"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

func last(numbers []int) int {
	if len(numbers) == 0 {
		return 0
	}
	return numbers[len(numbers)-1]
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// weights decodes the weights of a graph's edges. It returns nil for MPI_UNWEIGHTED, and only for that.
func (c *call) weights(a arg, n int) []int32 {
	switch {
	case uintptr(a.word) == program.Front.Unweighted:
		return nil
	case n > 0 && uintptr(a.word) == program.Front.WeightsEmpty:
		c.fail(fault.Arg, "%s is MPI_WEIGHTS_EMPTY, and there are %d edges", a.name, n)
	case n > 0:
		return view[int32](c, a, n)
	}
	return []int32{}
}

func neighbors(ranks []int, weights []int32) topo.Neighbors {
	if weights == nil {
		return topo.Neighbors{Ranks: ranks}
	}
	return topo.Neighbors{Ranks: ranks, Weights: convert(weights, func(w int32) int { return int(w) })}
}

// mapped returns the caller's rank in a topology of n nodes, which keeps the ranks' order.
func mapped(comm *handle.Comm, n int, err error) (int, error) {
	err = cmp.Or(comm.NeedIntra(), err)
	if comm.Rank >= n {
		return handle.MPI_UNDEFINED, err
	}
	return comm.Rank, err
}

func (c *call) DimsCreate(ranks int, given []int) ([]int, error) { return topo.Dims(ranks, given) }

func (c *call) CartCreate(comm *handle.Comm, dims []int, periodic []bool, _ bool) (*core.Comm, error) {
	return comm.Cart(topo.Grid{Dims: dims, Periodic: periodic}, c.Caller)
}

func (c *call) CartMap(comm *handle.Comm, dims []int, _ []bool) (int, error) {
	n, err := topo.Grid{Dims: dims}.Size(comm.Size())
	return mapped(comm, n, err)
}

func (c *call) CartSub(comm *handle.Comm, keep []bool) (*core.Comm, error) {
	return comm.CartSub(keep, c.Caller)
}

func (c *call) GraphCreate(comm *handle.Comm, index, edges []int, _ bool) (*core.Comm, error) {
	return comm.Graph(index, edges, c.Caller)
}

func (c *call) GraphMap(comm *handle.Comm, index, edges []int) (int, error) {
	return mapped(comm, len(index), topo.CheckGraph(index, edges, comm.Size()))
}

func (c *call) DistGraphCreate(comm *handle.Comm, sources, degrees, targets []int, weights []int32, _ *handle.Info, _ bool) (*core.Comm, error) {
	var from []int
	for i, degree := range degrees {
		if degree < 0 {
			return nil, fault.New(fault.Arg, "degrees[%d] is %d, which is negative", i, degree)
		}
		from = append(from, slices.Repeat(sources[i:i+1], degree)...)
	}
	return comm.DistGraph(from, neighbors(targets, weights), weights != nil, c.Caller)
}

func (c *call) DistGraphCreateAdjacent(comm *handle.Comm, sources []int, inWeights []int32, targets []int, outWeights []int32,
	_ *handle.Info, _ bool) (*core.Comm, error) {
	return comm.Adjacent(neighbors(sources, inWeights), neighbors(targets, outWeights), inWeights != nil && outWeights != nil, c.Caller)
}
