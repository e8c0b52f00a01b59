package coll

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/coll/sim"
	"github.com/tutti-mpi/tutti/internal/rt/group"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/topo"
)

// interSpec says, from the standard, what a rank of an intercommunicator gives and gets.
func interSpec(c Inter) (s sim.Spec) {
	from := func(rank, item int) sim.Origin { return sim.Origin{First: rank, End: rank + 1, Item: item} }
	own, combined := slices.Index(c.Local, c.Rank), sim.Origin{First: c.Remote[0], End: c.Remote[0] + len(c.Remote)}
	fromEach := func(item int) (all []sim.Origin) {
		for _, rank := range c.Remote {
			all = append(all, from(rank, item))
		}
		return all
	}
	switch atRoot := c.Root == c.Rank; {
	case c.Kind == plan.Allreduce:
		return sim.Spec{In: 1, Out: []sim.Origin{combined}}
	case c.Kind == plan.Allgather || c.Kind == plan.Allgatherv:
		return sim.Spec{In: 1, Out: fromEach(0)}
	case !c.Kind.Rooted():
		return sim.Spec{In: len(c.Remote), Out: fromEach(own)}
	case c.Root < 0:
		return s
	case c.Kind == plan.Bcast:
		return sim.Spec{Out: []sim.Origin{from(c.Root, 0)}}
	case c.Kind.Scatters() && atRoot:
		return sim.Spec{In: len(c.Remote)}
	case c.Kind.Scatters():
		return sim.Spec{Out: []sim.Origin{from(c.Root, own)}}
	case !atRoot:
		return sim.Spec{In: 1}
	case c.Kind == plan.ReduceTo:
		return sim.Spec{Out: []sim.Origin{combined}}
	}
	return sim.Spec{Out: fromEach(0)}
}

func TestIntercommunicators(t *testing.T) {
	calls := []Inter{{Kind: plan.Allreduce, Partial: true}}
	for kind := plan.Bcast; kind <= plan.Allreduce; kind++ {
		calls = append(calls, Inter{Kind: kind})
	}
	for _, c := range calls {
		for _, sizes := range [][2]int{{1, 1}, {1, 6}, {2, 3}, {7, 5}, {16, 21}, {100, 3}} {
			groups := [2][]int{group.Consecutive(0, sizes[0]), group.Consecutive(sizes[0], sizes[1])}
			for _, root := range []int{0, sizes[0] - 1, sizes[0] + sizes[1]/2} {
				call := sim.Call{Kind: c.Kind, Root: root}
				var plans []*plan.Plan
				for side, local := range groups {
					for _, rank := range local {
						c.Rank, c.Root, c.Local, c.Remote = rank, root, local, groups[1-side]
						if rank != root && slices.Contains(local, root) {
							c.Root = -1
						}
						call.Specs, plans = append(call.Specs, interSpec(c)), append(plans, c.Plan())
					}
				}
				cost, err := sim.Run(call, plans)
				levels := logCeil(interRadix, max(sizes[0], sizes[1])+1)
				if inTree := c.Kind == plan.Bcast || c.Kind.Reduces(); err != nil || inTree && cost.Messages > 2*interRadix*levels || cost.Temps*interPassBytes > ScratchLimit {
					t.Fatalf("%v on groups of %v, root %d: %v, cost %+v", c.Kind, sizes, root, err, cost)
				}
			}
		}
	}
}

// In a periodic dimension of one or two ranks both neighbours are the same rank, whose two items must not be swapped.
func TestNeighborsInAGrid(t *testing.T) {
	for _, grid := range []topo.Grid{
		{Dims: []int{5}, Periodic: []bool{false}}, {Dims: []int{2, 3}, Periodic: []bool{true, false}}, {Dims: []int{1, 2, 4}, Periodic: []bool{true, true, true}},
	} {
		size, _ := grid.Size(100)
		for _, kind := range []plan.Kind{plan.Allgather, plan.Allgatherv, plan.Alltoall, plan.Alltoallv} {
			call := sim.Call{Kind: kind}
			var plans []*plan.Plan
			for rank := range size {
				neighbors := topo.OfGrid(grid, rank).In.Ranks
				spec := sim.Spec{In: len(neighbors), Out: make([]sim.Origin, len(neighbors))}
				for i, neighbor := range neighbors {
					if neighbor >= 0 && kind.Scatters() {
						spec.Out[i] = sim.Origin{First: neighbor, End: neighbor + 1, Item: i ^ 1}
					} else if neighbor >= 0 {
						spec.Out[i] = sim.Origin{First: neighbor, End: neighbor + 1}
					}
				}
				call.Specs, plans = append(call.Specs, spec), append(plans, Edges{neighbors, neighbors, true}.Plan(kind))
			}
			if _, err := sim.Run(call, plans); err != nil {
				t.Errorf("%v in %+v: %v", kind, grid, err)
			}
		}
	}
}

// Every rank has two edges to the next one, and one to rank 0.
func TestNeighborsInAGraph(t *testing.T) {
	const size = 5
	edges, call := make([]Edges, size), sim.Call{Kind: plan.Alltoallv, Specs: make([]sim.Spec, size)}
	for rank := range size {
		edges[rank].Targets, call.Specs[rank].In = []int{(rank + 1) % size, 0, (rank + 1) % size}, 3
		for item, target := range edges[rank].Targets {
			edges[target].Sources = append(edges[target].Sources, rank)
			call.Specs[target].Out = append(call.Specs[target].Out, sim.Origin{First: rank, End: rank + 1, Item: item})
		}
	}
	var plans []*plan.Plan
	for _, e := range edges {
		plans = append(plans, e.Plan(call.Kind))
	}
	if _, err := sim.Run(call, plans); err != nil {
		t.Error(err)
	}
}

func TestPartialAllreduce(t *testing.T) {
	for _, a := range Algorithms(plan.Allreduce) {
		for _, size := range []int{2, 5, 8, 24} {
			for _, c := range forms(plan.Allreduce, a, size) {
				c.Partial, c.InPlace = true, false
				if _, err := simulate(c, plansOf(a, c)); err != nil {
					t.Errorf("%s, %+v: %v", a.Name, c, err)
				}
			}
		}
	}
}
