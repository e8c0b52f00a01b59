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

// A Request or a slice that a call returns is allocated only if the caller lets it escape.
func TestRequestsProbesAndQueriesDoNotAllocate(t *testing.T) {
	run(t, 1, func(world *mpi.Comm, _ int) {
		ctx, out, in, long := t.Context(), []int{1}, make([]int, 1<<14), make([]int, 1<<14)
		grid := value(world.Cart([]int{1, 1}, []bool{true, false}))
		persistent := []*mpi.Request{value(mpi.RecvInit(world, in, 0, 0)), value(mpi.SendInit(world, long, 0, 0, mpi.Buffered))}
		equal := func(got, want int) { // same allocates
			if got != want {
				same(got, want)
			}
		}
		for name, calls := range map[string]func(){
			"Wait and Test": func() {
				receive := value(mpi.Irecv(world, in, 0, 0))
				value(value(mpi.Isend(world, long, 0, 0, mpi.Synchronous)).Wait(ctx))
				for done := false; !done; {
					var err error
					_, done, err = receive.Test()
					must(err)
				}
			},
			"WaitAll": func() {
				value(mpi.WaitAll(ctx, value(mpi.Irecv(world, in, 0, 0)), value(mpi.Isend(world, out, 0, 0))))
			},
			"WaitAny": func() {
				requests := []*mpi.Request{value(mpi.Irecv(world, in, 0, 0)), nil, value(mpi.Isend(world, out, 0, 0))}
				for _, want := range []int{2, 0, mpi.Undefined} {
					index, _, err := mpi.WaitAny(ctx, requests...)
					must(err)
					equal(index, want)
				}
			},
			"Start": func() {
				must(persistent[0].Start())
				must(persistent[1].Start())
				value(mpi.WaitAll(ctx, persistent...))
			},
			"Cancel and Free": func() {
				receive := value(mpi.Irecv(world, in, 0, 0))
				must(receive.Cancel())
				must(receive.Free())
			},
			"probes": func() {
				must(mpi.Send(world, long, 0, 0, mpi.Buffered))
				equal(value(mpi.Probe[int](ctx, world, 0, 0)).Count, len(long))
				status, _, err := mpi.Iprobe[int](world, 0, 0)
				must(err)
				equal(status.Count, len(long))
				value(mpi.Recv(world, in, 0, 0))
			},
			"queries": func() {
				sources, targets := grid.Neighbors()
				source, _, err := grid.CartShift(1, 1)
				must(err)
				equal(len(sources)+len(targets)+source+world.Size()+world.Rank()+world.RemoteSize(), 8)
				equal(value(grid.CartRank(value(grid.CartCoords(0))...)), 0)
			},
		} {
			if n := testing.AllocsPerRun(1000, calls); n != 0 {
				t.Errorf("%s: %v allocations", name, n)
			}
		}
	})
}
