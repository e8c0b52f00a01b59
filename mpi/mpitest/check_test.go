package mpitest_test

import (
	"fmt"
	"runtime"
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

// A call through one of these variables is not inlined.
var (
	isend    = mpi.Isend[int]
	ibcast   = mpi.Ibcast[int]
	ibarrier = mpi.Ibarrier
)

func TestCheckNamesTheLineThatStartedARequest(t *testing.T) {
	t.Setenv("TUTTI_CHECK", "on")
	_, _, line, _ := runtime.Caller(0)
	for i, call := range []struct {
		name  string
		start func(c *mpi.Comm) (*mpi.Request, error)
	}{
		{"Isend", func(c *mpi.Comm) (*mpi.Request, error) { return mpi.Isend(c, []int{0}, 0, 0) }},
		{"Isend", func(c *mpi.Comm) (*mpi.Request, error) { return isend(c, []int{0}, 0, 0) }},
		{"Ibcast", func(c *mpi.Comm) (*mpi.Request, error) { return mpi.Ibcast(c, []int{0}, 0) }},
		{"Ibcast", func(c *mpi.Comm) (*mpi.Request, error) { return ibcast(c, []int{0}, 0) }},
		{"Ibarrier", func(c *mpi.Comm) (*mpi.Request, error) { return mpi.Ibarrier(c) }},
		{"Ibarrier", func(c *mpi.Comm) (*mpi.Request, error) { return ibarrier(c) }},
	} {
		r := recorder{TB: t}
		mpitest.Run(&r, 2, func(world *mpi.Comm) error {
			switch {
			case world.Rank() == 1:
				request, err := call.start(world)
				if err == nil {
					_, err = request.Wait(t.Context())
				}
				return err
			case call.name == "Isend":
				_, err := mpi.Recv(world, []float64{0}, 1, 0)
				return err
			}
			return mpi.Barrier(world)
		})
		if want := fmt.Sprintf("rank 1: mpi.%s at check_test.go:%d", call.name, line+5+i); !strings.Contains(r.failure, want) {
			t.Errorf("got %q, want %q", r.failure, want)
		}
	}
}
