//go:build !race

package mpi_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
)

// The tuner allocates at ever longer intervals, so the test looks for a run of calls without an allocation on any rank.
func TestCollectivesDoNotAllocate(t *testing.T) {
	const ranks, calls = 3, 1000
	run(t, ranks, func(world *mpi.Comm, rank int) {
		ring := value(world.Cart([]int{ranks}, []bool{true}))
		across := value(value(world.Split(min(rank, 1), 0)).Intercomm(0, world, 1-min(rank, 1), 0))
		send, recv, counts, own := make([]int, 6), make([]int, 6), []int{1, 2, 3}, []int{rank + 1, rank + 1, rank + 1}
		wide, larger, turn := make([]int, 9), mpi.OpFunc(func(a, b int) int { return max(a, b) }), 0
		persistent := value(mpi.AllreduceInit(world, send, recv, mpi.Sum))
		for name, call := range []func() error{
			func() error { return mpi.Allgatherv(world, send[:rank+1], recv, counts) },
			func() error { return mpi.Alltoallv(world, send, counts, wide[:3*rank+3], own) },
			func() error { return mpi.Gatherv(world, send[:rank+1], recv, counts, turn%ranks) },
			func() error { return mpi.ReduceScatter(world, send, counts, send[rank*(rank+1)/2:][:rank+1], mpi.Max) },
			func() error { return mpi.Allreduce(world, send, recv, larger) },
			func() error { return mpi.NeighborAlltoall(ring, send, recv) },
			func() error { return mpi.Allreduce(across, send, recv, mpi.Sum) },
			func() error {
				must(persistent.Start())
				_, err := persistent.Wait(context.Background())
				return err
			},
		} {
			allocated := []uint64{1}
			for try := 0; allocated[0] > 0 && try < 50; try++ {
				var before, after runtime.MemStats
				must(mpi.Barrier(world))
				runtime.ReadMemStats(&before)
				for turn = range calls {
					must(call())
				}
				runtime.ReadMemStats(&after)
				allocated[0] = (after.Mallocs - before.Mallocs) / (calls / 100) // other tests' timers, and Go's own wake-ups, may make a few
				must(mpi.Allreduce(world, allocated, allocated, mpi.Max))
			}
			if allocated[0] > 0 {
				t.Errorf("call %d allocates", name)
			}
		}
	})
}
