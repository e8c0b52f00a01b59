package main

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

func TestSampleSort(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		before, after := make([][]record, ranks), make([][]record, ranks)
		mpitest.Run(t, ranks, func(world *mpi.Comm) (err error) {
			rank := world.Rank()
			before[rank] = random(rank, 1+3000*rank)
			after[rank], err = sampleSort(world, slices.Clone(before[rank]))
			return err
		})
		want := slices.Concat(before...)
		slices.SortFunc(want, byKey)
		if !slices.Equal(slices.Concat(after...), want) {
			t.Errorf("%d ranks did not sort their records", ranks)
		}
	}
}
