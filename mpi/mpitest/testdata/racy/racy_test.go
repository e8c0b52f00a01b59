package racy

import (
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

func TestReadsBeforeTheWait(t *testing.T) {
	mpitest.Run(t, 2, func(world *mpi.Comm) error {
		buf := []int{world.Rank()}
		if world.Rank() == 0 {
			return mpi.Send(world, buf, 1, 0)
		}
		r, _ := mpi.Irecv(world, buf, 0, 0)
		t.Log(buf[0])
		_, err := r.Wait(t.Context())
		return err
	})
}

func TestSharesAVariableInOrder(t *testing.T) {
	shared := 0
	mpitest.Run(t, 2, func(world *mpi.Comm) error {
		if world.Rank() == 0 {
			shared++
			return mpi.Send(world, []int{}, 1, 0)
		}
		_, err := mpi.Recv(world, []int{}, 0, 0)
		shared++
		return err
	})
	if shared != 2 {
		t.Error(shared)
	}
}
