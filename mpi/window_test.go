package mpi_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

// onWindows runs a test on four ranks, for each way in which they can reach parts of n elements.
func onWindows[T any](t *testing.T, n int, test func(world *mpi.Comm, w *mpi.Window[T]) error) {
	for _, way := range []string{"allocated", "own", "own, by the progress thread"} {
		t.Run(way, func(t *testing.T) {
			if way == "own, by the progress thread" {
				t.Setenv("TUTTI_SINGLE_COPY", "off")
			}
			mpitest.Run(t, 4, func(world *mpi.Comm) (err error) {
				var w *mpi.Window[T]
				if way == "allocated" {
					w, err = mpi.AllocateWindow[T](world, n)
				} else {
					w, err = mpi.NewWindow(world, make([]T, n))
				}
				if err == nil {
					err = test(world, w)
				}
				if err == nil {
					err = w.Free()
				}
				return err
			})
		})
	}
}

func TestWindowMovesStructs(t *testing.T) {
	type cell struct {
		Kind  byte
		Value float64
	}
	const n = 5000
	cellsOf := func(rank int) []cell {
		cells := make([]cell, n)
		for i := range cells {
			cells[i] = cell{byte(rank), float64(i)}
		}
		return cells
	}
	onWindows(t, n+1, func(world *mpi.Comm, w *mpi.Window[cell]) error {
		rank, got := world.Rank(), make([]cell, n)
		if err := errors.Join(w.Fence(), w.Put(cellsOf(rank), (rank+1)%4, 1), w.Fence(), w.Get(got, (rank+2)%4, 1), w.Fence()); err != nil {
			return err
		}
		if !slices.Equal(w.Part(rank)[1:], cellsOf((rank+3)%4)) || !slices.Equal(got, cellsOf((rank+1)%4)) {
			return errors.New("the cells differ")
		}
		return nil
	})
}

// What a third rank has put before a fence is there for a get after it, while other goroutines fence another window.
func TestFencesOrderThirdRanks(t *testing.T) {
	onWindows(t, 2, func(world *mpi.Comm, w *mpi.Window[int]) error {
		rank := world.Rank()
		chain := func(w *mpi.Window[int]) (err error) {
			put, got := make([]int, 1), make([]int, 1)
			for i := 1; i <= 300 && err == nil; i++ {
				put[0] = i
				err = errors.Join(w.Put(put, (rank+1)%4, i%2), w.Get(got, (rank+2)%4, 1-i%2), w.Fence())
				if got[0] != i-1 || w.Part(rank)[i%2] != i {
					return fmt.Errorf("round %d: the get found %d, and the part has %v", i, got[0], w.Part(rank))
				}
			}
			return err
		}
		other, err := mpi.NewWindow(world, make([]int, 2))
		if err = errors.Join(err, w.Fence(), other.Fence()); err != nil {
			return err
		}
		done := make(chan error)
		go func() { done <- chain(other) }()
		return errors.Join(chain(w), <-done, other.Free())
	})
}

func TestWindowCountsAtomically(t *testing.T) {
	const rounds = 100
	onWindows(t, 4, func(world *mpi.Comm, w *mpi.Window[int]) error {
		count := make([]int, 1)
		for range rounds {
			err := errors.Join(w.Lock(0), w.Get(count, 0, 0), w.Flush(0))
			count[0]++
			err = errors.Join(err, w.Put(count, 0, 0), w.Unlock(0), w.LockAll(), w.Accumulate([]int{1, 1}, 0, 1, mpi.Sum))
			_, failure := w.FetchAndOp(1, 0, 2, mpi.Sum)
			for old, seen := -1, 0; old != seen && failure == nil; {
				old = seen
				seen, failure = w.CompareAndSwap(old, old+1, 0, 3)
			}
			if err = errors.Join(err, failure, w.UnlockAll()); err != nil {
				return err
			}
		}
		if err := w.Fence(); err != nil || world.Rank() > 0 {
			return err
		}
		if want := []int{4 * rounds, 4 * rounds, 8 * rounds, 4 * rounds}; !slices.Equal(w.Part(0), want) {
			return fmt.Errorf("got %v, want %v", w.Part(0), want)
		}
		return nil
	})
}

func TestWindowRefuses(t *testing.T) {
	mpitest.Run(t, 2, func(world *mpi.Comm) error {
		w, err := mpi.AllocateWindow[float64](world, 2)
		if err != nil {
			return err
		}
		var none *mpi.Window[float64]
		one := []float64{1}
		second := func(_ any, err error) error { return err }
		for i, c := range []struct{ got, want error }{
			{w.Put(one, 0, 0), mpi.ErrSync},
			{w.LockShared(0), nil},
			{w.Put(one, 0, 2), mpi.ErrRange},
			{w.Put(one, 2, 0), mpi.ErrRank},
			{w.Accumulate(one, 0, 0, mpi.BitOr), mpi.ErrOp},
			{w.Accumulate(one, 0, 0, mpi.OpFunc(func(a, _ float64) float64 { return a })), mpi.ErrOp},
			{second(w.CompareAndSwap(0, 1, 0, 0)), mpi.ErrType},
			{w.Free(), mpi.ErrSync},
			{w.Unlock(0), nil},
			{w.Free(), nil},
			{w.Fence(), mpi.ErrWindow},
			{none.Get(one, 0, 0), mpi.ErrWindow},
			{second(mpi.AllocateWindow[*int](world, 1)), mpi.ErrType},
			{second(mpi.AllocateWindow[int](world, -1)), mpi.ErrCount},
			{mpi.Allreduce(world, one, one, mpi.Replace), mpi.ErrOp},
		} {
			if !errors.Is(c.got, c.want) {
				return fmt.Errorf("call %d: got %w, want %w", i, c.got, c.want)
			}
		}
		if w.Part(0) != nil {
			return errors.New("a freed window has a part")
		}
		return nil
	})
}
