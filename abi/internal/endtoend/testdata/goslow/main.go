// Goslow has a late sender and a late rank, in a region, for a profile to show.
package main

import (
	"context"
	"time"

	"github.com/tutti-mpi/tutti/mpi"
)

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		defer mpi.Region(world, "all")()
		value := []int64{1}
		if world.Rank() == 0 {
			time.Sleep(400 * time.Millisecond)
			if err := mpi.Send(world, value, 1, 0); err != nil { // @send
				return err
			}
			time.Sleep(400 * time.Millisecond)
		} else if request, err := mpi.Irecv(world, value, 0, 0); err != nil { // @start
			return err
		} else if _, err := request.Wait(context.Background()); err != nil { // @wait
			return err
		}
		if err := mpi.Allreduce(world, value, value, mpi.Sum); err != nil { // @allreduce
			return err
		}
		mpi.Pcontrol(world, false)
		return mpi.Barrier(world)
	})
}
