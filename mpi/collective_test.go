package mpi_test

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
)

func atSizes(t *testing.T, body func(world *mpi.Comm, rank, n int)) {
	t.Helper()
	for _, n := range []int{1, 2, 3, 7} {
		run(t, n, func(world *mpi.Comm, rank int) { body(world, rank, n) })
	}
}

func TestMovement(t *testing.T) {
	atSizes(t, func(world *mpi.Comm, rank, n int) {
		root, mine, whole := n/2, counting(2*rank, 2), counting(0, 2*n)

		buf := counting(rank, 3)
		must(mpi.Bcast(world, buf, root))
		same(buf, counting(root, 3))

		var atRoot []int
		if rank == root {
			atRoot = make([]int, 2*n)
		}
		must(mpi.Gather(world, mine, atRoot, root))
		same(rank != root || slices.Equal(atRoot, whole), true)
		must(mpi.Scatter(world, atRoot, buf[:2], root))
		same(buf[:2], mine)

		all := make([]int, 2*n)
		copy(all[2*rank:], mine)
		must(mpi.Allgather(world, all[2*rank:2*rank+2], all))
		same(all, whole)

		all = counting(rank*n, n)
		must(mpi.Alltoall(world, all, all))
		for from, got := range all {
			same(got, from*n+rank)
		}
	})
}

func TestVectorCollectives(t *testing.T) {
	atSizes(t, func(world *mpi.Comm, rank, n int) {
		counts, total := counting(0, n), n*(n-1)/2
		mine, all := counting(rank*(rank-1)/2, rank), make([]int, total)
		must(mpi.Allgatherv(world, mine, all, counts))
		same(all, counting(0, total))

		clear(all)
		must(mpi.Gatherv(world, mine, all, counts, 0))
		back := make([]int, rank)
		must(mpi.Scatterv(world, all, counts, back, 0))
		same(back, mine)

		got := make([]int, rank*n)
		must(mpi.Alltoallv(world, counting(0, total), counts, got, slices.Repeat([]int{rank}, n)))
		same(got, slices.Repeat(mine, n))

		must(mpi.ReduceScatter(world, counting(0, total), counts, back, mpi.Sum))
		for i := range back {
			same(back[i], n*mine[i])
		}
	})
}

func TestReductions(t *testing.T) {
	// A run of digits is not commutative, so it shows the order.
	type digits struct{ Value, Scale int }
	join := mpi.OpFunc(func(a, b digits) digits { return digits{a.Value*b.Scale + b.Value, a.Scale * b.Scale} })
	upTo := func(n int) int { return []int{-1, 1, 12, 123, 1234, 12345, 123456, 1234567}[n] }
	atSizes(t, func(world *mpi.Comm, rank, n int) {
		mine, got := []digits{{rank + 1, 10}}, []digits{{-1, 0}}
		must(mpi.Exscan(world, mine, got, join))
		same(got[0].Value, upTo(rank))
		must(mpi.Scan(world, mine, got, join))
		same(got[0].Value, upTo(rank+1))
		must(mpi.Reduce(world, mine, got, join, n-1))
		same(rank < n-1 || got[0].Value == upTo(n), true)
		must(mpi.Allreduce(world, mine, mine, join))
		same(mine[0].Value, upTo(n))

		least := []mpi.Loc[float64]{{float64(max(5-rank, 3)), int32(rank)}}
		must(mpi.Allreduce(world, least, least, mpi.MinLoc))
		same(least[0].Index, int32(min(n-1, 2)))

		all := counting(0, n)
		must(mpi.ReduceScatterBlock(world, all, all[rank:rank+1], mpi.Sum))
		same(all[rank], n*rank)
	})
}

func TestCollectiveErrors(t *testing.T) {
	run(t, 2, func(world *mpi.Comm, _ int) {
		buf := make([]float64, 6)
		fails(mpi.Bcast(world, buf, 2), mpi.ErrRoot, "the root is 2")
		fails(mpi.Allgather(world, buf[:2], buf[2:5]), mpi.ErrCount, "recv has 3 elements, and needs 4")
		fails(mpi.Alltoall(world, buf[:3], buf[3:]), mpi.ErrCount, "cannot share equally")
		fails(mpi.Allgatherv(world, buf[:1], buf[1:], []int{1, 1}), mpi.ErrCount, "add up to 2")
		fails(mpi.Allreduce(world, buf[:2], buf[1:3], mpi.Sum), mpi.ErrBuffer, "overlap")
		fails(mpi.Allreduce(world, buf, buf, mpi.BitOr), mpi.ErrOp, "BitOr is not defined on float64")
		fails(mpi.Allreduce(world, buf, buf, mpi.OpFunc(func(a, _ int) int { return a })), mpi.ErrOp, "combines int")
		fails(mpi.Allreduce(world, buf, buf, mpi.Op{}), mpi.ErrOp, "zero Op")
		must(mpi.Barrier(world))
	})
}

func TestCommunicators(t *testing.T) {
	run(t, 5, func(world *mpi.Comm, rank int) {
		half := value(world.Split(rank%2, -rank))
		members := make([]int, half.Size())
		must(mpi.Allgather(half, []int{rank}, members))
		same(members, [][]int{{4, 2, 0}, {3, 1}}[rank%2])

		pair := value(world.Subset([]int{3, 0}))
		same(pair.Rank(), []int{1, mpi.Undefined, mpi.Undefined, 0, mpi.Undefined}[rank])
		same(value(world.SplitShared(0)).Size(), 5)

		twin := value(world.Dup())
		must(mpi.Send(twin, members, rank, 0))
		_, found, err := mpi.Iprobe[int](world, rank, 0)
		same(value(found, err), false)
		value(mpi.Recv(twin, members, rank, 0))
		must(twin.Free())
		fails(mpi.Barrier(twin), mpi.ErrComm, "freed")
		fails(world.Free(), mpi.ErrComm, "world")
	})
}
