package main

import (
	"fmt"
	"math"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

func TestIntegrate(t *testing.T) {
	for _, ranks := range []int{1, 4, 7} {
		mpitest.Run(t, ranks, func(world *mpi.Comm) error {
			pi, err := integrate(world)
			if err == nil && math.Abs(pi-math.Pi) > 1e-10 {
				return fmt.Errorf("got %v on %d ranks", pi, ranks)
			}
			return err
		})
	}
}
