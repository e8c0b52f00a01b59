// Mixed counts primes with a Go rank that hands out ranges and C ranks that
// search them. A worker gets its next range when it has answered the last.
//
//	mpicc worker/worker.c -o worker/worker
//	mpirun -n 1 ./mixed : -n 3 worker/worker
package main

import (
	"errors"
	"fmt"

	"github.com/tutti-mpi/tutti/mpi"
)

const limit, step = 1_000_000, 10_000

// The tags, as in worker.c.
const (
	work = iota
	stop
)

// span is laid out as two MPI_INT64_T.
type span struct{ from, to int64 }

func main() {
	mpi.Main(func(world *mpi.Comm) error {
		if world.Size() == 1 {
			return errors.New("there are no workers: run mpirun -n 1 mixed : -n 3 worker")
		}
		var primes, next int64
		found := make([]int64, 1)
		for working := world.Size() - 1; working > 0; {
			// A worker's first answer is 0.
			status, err := mpi.Recv(world, found, mpi.AnySource, work)
			if err != nil {
				return err
			}
			primes += found[0]
			tag := work
			if next == limit {
				tag = stop
				working--
			}
			if err := mpi.Send(world, []span{{next, next + step}}, status.Source, tag); err != nil {
				return err
			}
			next = min(next+step, limit)
		}
		fmt.Printf("there are %d primes below %d\n", primes, limit)
		return nil
	})
}
