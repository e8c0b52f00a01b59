// Pi integrates 4/(1+x²) from 0 to 1. Each rank takes every n-th strip, and a
// reduction adds up their areas.
//
//	mpirun -n 4 ./pi
package main

import (
	"fmt"

	"github.com/tutti-mpi/tutti/mpi"
)

const strips = 10_000_000

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		pi, err := integrate(world)
		if err == nil && world.Rank() == 0 {
			fmt.Printf("pi is about %.10f, by %d ranks\n", pi, world.Size())
		}
		return err
	})
}

func integrate(world *mpi.Comm) (float64, error) {
	area := []float64{0}
	for i := world.Rank(); i < strips; i += world.Size() {
		x := (float64(i) + 0.5) / strips
		area[0] += 4 / (1 + x*x) / strips
	}
	err := mpi.Allreduce(world, area, area, mpi.Sum) // the same slice twice: in place
	return area[0], err
}
