package topo

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// cylinder has 2 by 3 ranks, and wraps around in its second dimension.
var cylinder = Grid{Dims: []int{2, 3}, Periodic: []bool{false, true}}

func TestGridNeighbors(t *testing.T) {
	for rank, want := range map[int][]int{0: {group.ProcNull, 3, 2, 1}, 5: {2, group.ProcNull, 4, 3}} {
		if got := OfGrid(cylinder, rank).In.Ranks; !slices.Equal(got, want) {
			t.Errorf("rank %d has neighbors %v, want %v", rank, got, want)
		}
	}
}

func TestSubgrid(t *testing.T) {
	if sub, which := cylinder.Sub([]bool{false, true}, 4); !slices.Equal(sub.Dims, []int{3}) || !sub.Periodic[0] || which != 1 {
		t.Errorf("rank 4 is in subgrid %d, %+v", which, sub)
	}
}

func TestInvalidTopologies(t *testing.T) {
	_, tooLarge := cylinder.Size(5)
	_, outside := RankAt(cylinder, []int{2, 0})
	for name, err := range map[string]error{
		"a grid larger than the communicator": tooLarge,
		"a coordinate beyond the edge":        outside,
		"a decreasing index":                  CheckGraph([]int{2, 1}, []int{1, 0}, 2),
		"an edge to no node":                  CheckGraph([]int{1, 2}, []int{1, 2}, 3),
		"a negative weight":                   Neighbors{[]int{0}, []int{-1}}.Check("sources", 1),
	} {
		if fault.ClassOf(err) != fault.Arg {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
