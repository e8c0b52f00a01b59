// Under the race detector, a request allocates in order to watch its buffer.
//go:build !race

package mpi_test

import (
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
)

func TestSteadyCallsDoNotAllocate(t *testing.T) {
	run(t, 1, func(world *mpi.Comm, _ int) {
		out, in, structs := []int{1}, []int{0}, make([]particle, 1)
		same(testing.AllocsPerRun(1000, func() {
			must(mpi.Send(world, out, 0, 0))
			value(mpi.Recv(world, in, 0, 0))
			value(mpi.Sendrecv(world, structs, 0, 0, structs[:0], mpi.ProcNull, 0))
			value(mpi.Recv(world, structs, 0, 0))
			must(mpi.Allreduce(world, out, in, mpi.Sum))
			must(mpi.Bcast(world, in, 0))
		}), 0)
	})
}
