package main

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

func plateBy(t *testing.T, ranks int) (plate []row) {
	mpitest.Run(t, ranks, func(world *mpi.Comm) error {
		p, err := solve(world)
		if world.Rank() == 0 {
			plate = p
		}
		return err
	})
	return plate
}

func TestRanksDoNotChangeTheAnswer(t *testing.T) {
	want := plateBy(t, 1)
	if top, bottom := want[0][width/2], want[height-1][width/2]; top < 90 || bottom < 1 || bottom > 10 {
		t.Errorf("the middle runs from %v to %v degrees", top, bottom)
	}
	for _, ranks := range []int{2, 3, 7} {
		if !slices.Equal(plateBy(t, ranks), want) {
			t.Errorf("%d ranks found another plate", ranks)
		}
	}
}
