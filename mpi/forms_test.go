package mpi_test

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"
	"weak"

	"github.com/tutti-mpi/tutti/mpi"
)

func TestCollectivesOverlap(t *testing.T) {
	atSizes(t, func(world *mpi.Comm, rank, n int) {
		sum, all, long := []int{rank}, make([]int, n*(n-1)/2), counting(rank, 50_000)
		counts := counting(0, n)
		requests := []*mpi.Request{
			value(mpi.Iallreduce(world, sum, sum, mpi.OpFunc(func(a, b int) int { return a + b }))),
			value(mpi.Ibcast(world, long, n-1)),
			value(mpi.Iallgatherv(world, counting(rank*(rank-1)/2, rank), all, counts)),
			value(mpi.Ibarrier(world)),
		}
		clear(counts) // the call has its own
		must(mpi.Barrier(world))
		slices.Reverse(requests)
		value(mpi.WaitAll(t.Context(), requests...))
		same(sum[0], len(all))
		same(all, counting(0, len(all)))
		same(slices.Equal(long, counting(n-1, len(long))), true)
	})
}

// Rank 1 joins late, so rank 0's collective is in flight while its stack moves and the collector runs.
func TestCollectiveKeepsWhatItUsesUntilItIsComplete(t *testing.T) {
	const n = 8000
	run(t, 2, func(world *mpi.Comm, rank int) {
		if rank == 1 {
			must(mpi.Barrier(world))
		}
		send, recv, scale := counting(rank, n), make([]int, n), &counting(1, n)[0]
		used := []weak.Pointer[int]{weak.Make(&send[0]), weak.Make(&recv[0]), weak.Make(scale)}
		r := value(mpi.Iallreduce(world, send, recv, mpi.OpFunc(func(a, b int) int { return *scale * (a + b) })))
		growStack(2000)
		runtime.GC()
		for _, p := range used {
			same(p.Value() != nil, true)
		}
		result := unsafe.Slice(used[1].Value(), n)
		if rank == 0 {
			must(mpi.Barrier(world))
		}
		same(value(r.Wait(t.Context())), value(r.Wait(t.Context())))
		same(result[n-1], 2*n-1)
		runtime.GC()
		for _, p := range used {
			same(p.Value() == nil, true)
		}
		must(r.Free())
	})
}

func TestFormsNeedNotBeOrderedAgainstEachOther(t *testing.T) {
	run(t, 3, func(world *mpi.Comm, rank int) {
		sum := []int{rank}
		if rank > 0 {
			must(mpi.Barrier(world))
		}
		r := value(mpi.Iallreduce(world, sum, sum, mpi.Sum))
		if rank == 0 {
			must(mpi.Barrier(world))
		}
		value(r.Wait(t.Context()))
		same(sum[0], 3)
	})
}

func TestPersistentCollectivesStartInAnyOrder(t *testing.T) {
	atSizes(t, func(world *mpi.Comm, rank, n int) {
		swapped, summed := make([]int, n), make([]int, n)
		requests := []*mpi.Request{
			value(mpi.AlltoallInit(world, swapped, swapped)),
			value(mpi.ReduceScatterBlockInit(world, summed, summed[rank:rank+1], mpi.Sum)),
		}
		fails(requests[0].Cancel(), mpi.ErrRequest, "collective")
		for round := range 4 {
			copy(swapped, counting(round+rank*n, n))
			copy(summed, counting(round, n))
			must(requests[rank%2].Start())
			must(requests[1-rank%2].Start())
			value(mpi.WaitAll(t.Context(), requests...))
			same(swapped[n-1], round+(n-1)*n+rank)
			same(summed[rank], n*(round+rank))
		}
	})
}

func TestGridsAndGraphs(t *testing.T) {
	same(value(mpi.Dims(72, 0, 0)), []int{9, 8})
	run(t, 7, func(world *mpi.Comm, rank int) {
		fails(mpi.NeighborAllgather(world, []int{}, []int{}), mpi.ErrTopology, "has none")
		star := value(world.Graph(counting(0, rank), counting(rank+1, 6-rank)))
		heard := make([]int, rank*(rank-1)/2)
		must(mpi.NeighborAllgatherv(star, counting(rank*(rank-1)/2, rank), heard, counting(0, rank)))
		same(heard, counting(0, len(heard)))

		grid := value(world.Cart(value(mpi.Dims(6, 0, 0)), []bool{false, true}))
		same(grid == nil, rank == 6)
		if grid == nil {
			return
		}
		y, x := rank/2, rank%2
		same(value(grid.CartCoords(rank)), []int{y, x})
		same(value(grid.CartRank(y, x-1)), rank^1)
		same(value(grid.CartSub(true, false)).Rank(), y)
		above, below, err := grid.CartShift(0, 1)
		sources, _ := grid.Neighbors()
		same(value(sources, err), []int{above, below, rank ^ 1, rank ^ 1})

		// What goes in one direction arrives from the other, though both lead to one rank.
		got, want := slices.Repeat([]int{-1}, 4), slices.Repeat([]int{-1}, 4)
		must(mpi.NeighborAlltoall(grid, counting(10*rank, 4), got))
		for i, source := range sources {
			if source != mpi.ProcNull {
				want[i] = 10*source + i ^ 1
			}
		}
		same(got, want)
	})
}

func TestIntercommunicator(t *testing.T) {
	type digits struct{ Value, Scale int }
	join := mpi.OpFunc(func(a, b digits) digits { return digits{a.Value*b.Scale + b.Value, a.Scale * b.Scale} })
	run(t, 9, func(world *mpi.Comm, rank int) {
		side, theirs := 0, counting(2, 7)
		if rank >= 2 {
			side, theirs = 1, counting(0, 2)
		}
		inter := value(value(value(world.Split(side, 0)).Intercomm(0, world, theirs[0], 5)).Dup())
		same(inter.RemoteSize(), len(theirs))

		got := make([]int, len(theirs))
		must(mpi.Allgather(inter, []int{rank}, got))
		same(got, theirs)
		joined := []digits{{}}
		value(value(mpi.Iallreduce(inter, []digits{{rank, 10}}, joined, join)).Wait(t.Context()))
		same(joined[0].Value, []int{2345678, 1}[side])
		share := make([]int, 14/inter.Size())
		must(mpi.ReduceScatterBlock(inter, counting(0, 14), share, mpi.Sum))
		same(share[1], len(theirs)*(inter.Rank()*len(share)+1))

		root := []int{mpi.ProcNull, mpi.Root, 1}[min(rank, 2)]
		must(mpi.Scatter(inter, counting(2, 7), got[:1], root))
		same(side == 0 || got[0] == rank, true)
		fails(mpi.Scan(inter, got, got, mpi.Sum), mpi.ErrComm, "intercommunicator")
		same(value(inter.Merge(side == 0)).Rank(), (rank+7)%9)
		same(value(inter.Split(rank%2, 0)).RemoteSize(), []int{4 - rank%2, 1}[side])
	})
}

// A neighbourhood collective has the kind and the size of the ordinary one, whose plan is cached.
func TestNeighborhoodCollectivesBetweenOrdinaryOnes(t *testing.T) {
	run(t, 4, func(world *mpi.Comm, rank int) {
		ring := value(world.Cart([]int{4}, []bool{true}))
		left, right := (rank+3)%4, (rank+1)%4
		for range 10 {
			all, got := make([]int, 4), []int{-1, -1, -1, -1}
			must(mpi.Allgather(ring, []int{rank}, all))
			must(mpi.NeighborAllgather(ring, []int{rank}, got[:2]))
			same(got, []int{left, right, -1, -1})
			must(mpi.Alltoall(ring, counting(0, 4), all))
			must(mpi.NeighborAlltoall(ring, counting(10*rank, 4)[:2], got[:2]))
			same(got, []int{10*left + 1, 10 * right, -1, -1})
		}
	})
}
