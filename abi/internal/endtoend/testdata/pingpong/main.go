// Pingpong prints the one-way time of 8 bytes between ranks 0 and 1, in
// nanoseconds, as ../pingpong.c does. Any other ranks wait.
package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/tutti-mpi/tutti/mpi"
)

const batches, trips = 21, 20000

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		rank, value, times := world.Rank(), []int64{0}, make([]float64, batches)
		for batch := 0; batch < batches && rank < 2; batch++ {
			start := time.Now()
			for turn := range 2 * trips {
				var err error
				if turn%2 == rank {
					err = mpi.Send(world, value, 1-rank, 0)
				} else {
					_, err = mpi.Recv(world, value, 1-rank, 0)
				}
				if err != nil {
					return err
				}
			}
			times[batch] = float64(time.Since(start)) / (2 * trips)
		}
		slices.Sort(times)
		if rank == 0 {
			fmt.Println(times[batches/2])
		}
		return nil
	})
}
