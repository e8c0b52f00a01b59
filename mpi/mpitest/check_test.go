package mpitest_test

import (
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

func TestCheckSettingFailsATest(t *testing.T) {
	t.Setenv("TUTTI_CHECK", "on")
	for want, body := range map[string]func(world *mpi.Comm, wrong bool) error{
		"disagree about the root": func(world *mpi.Comm, wrong bool) error {
			root := 0
			if wrong {
				root = world.Rank()
			}
			return mpi.Bcast(world, []int{0}, root)
		},
		"mpi.Ibcast at check_test.go": func(world *mpi.Comm, wrong bool) error { // which is inlined
			root := 0
			if wrong {
				root = world.Rank()
			}
			r, err := mpi.Ibcast(world, []int{0}, root)
			if err == nil {
				_, err = r.Wait(t.Context())
			}
			return err
		},
		"rank 1: mpi.Recv at check_test.go": func(world *mpi.Comm, wrong bool) (err error) {
			switch {
			case world.Rank() == 0:
				err = mpi.Send(world, []int32{1}, 1, 0)
			case wrong:
				_, err = mpi.Recv(world, []float32{0}, 0, 0)
			default:
				_, err = mpi.Recv(world, []int32{0, 0}, 0, 0)
			}
			return err
		},
	} {
		mpitest.Run(t, 2, func(world *mpi.Comm) error { return body(world, false) })
		r := recorder{TB: t}
		mpitest.Run(&r, 2, func(world *mpi.Comm) error { return body(world, true) })
		if !strings.Contains(r.failure, want) {
			t.Errorf("got %q, want %q", r.failure, want)
		}
	}
}
