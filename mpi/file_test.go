package mpi_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/mpi"
	"github.com/tutti-mpi/tutti/mpi/mpitest"
)

func TestFileOfAnArray(t *testing.T) {
	type cell struct {
		kind  uint8
		index int
	}
	const rows, columns, header = 40, 3, "grid"
	name := t.TempDir() + "/grid"
	atSizes(t, func(world *mpi.Comm, rank, n int) {
		f := value(world.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600))
		must(mpi.WriteAtAll(f, []byte(header)[:len(header)*max(1-rank, 0)], 0))
		must(mpi.SetView[cell](f, len(header), mpi.Axis{Size: rows, Count: rows}, mpi.Axis{Size: n * columns, Start: rank * columns, Count: columns}))
		own := make([]cell, 2*rows*columns) // two arrays
		for i := range own {
			own[i] = cell{1, i/columns*n*columns + rank*columns + i%columns}
		}
		request := value(mpi.IwriteAtAll(f, own[len(own)/2:], len(own)/2))
		must(mpi.WriteAtAll(f, own[:len(own)/2], 0))
		same(value(request.Wait(t.Context())).Count, len(own)/2)
		must(f.Sync())
		same(value(f.Size()), len(header)+9*n*len(own))

		back := make([]cell, len(own)+5)
		same(value(value(mpi.IreadAtAll(f, back, 0)).Wait(t.Context())).Count, len(own))
		same(slices.Equal(back[:len(own)], own), true)
		must(mpi.SetView[cell](f, len(header)))
		all := make([]cell, n*len(own))
		same(value(mpi.ReadAtAll(f, all, 0)), len(all))
		for i := range all {
			same(all[i] == cell{1, i}, true)
		}
		must(f.Truncate(len(header) + 9*2 + 4))
		same(value(mpi.ReadAt(f, all, 1)), 1)
		must(f.Close())
	})
}

func TestFileAsALog(t *testing.T) {
	folder := t.TempDir()
	mpitest.Run(t, 3, func(world *mpi.Comm) error {
		f := value(world.OpenFile(folder+"/log", os.O_WRONLY|os.O_CREATE, 0o600))
		for range 100 {
			must(mpi.WriteShared(f, fmt.Appendln(nil, "rank", world.Rank())))
		}
		must(mpi.WriteOrdered(f, []byte("abc"[:1+world.Rank()])))
		return f.Close()
	})
	text := string(value(os.ReadFile(folder + "/log")))
	for rank := range 3 {
		same(strings.Count(text, fmt.Sprintln("rank", rank)), 100)
	}
	same(text[300*len("rank 0\n"):], "aababc")
	same(value(os.Stat(folder+"/log")).Mode(), 0o600)
	same(len(value(os.ReadDir(folder))), 1)
}

func TestFileErrorsReachEveryRank(t *testing.T) {
	folder := t.TempDir()
	mpitest.Run(t, 3, func(world *mpi.Comm) error {
		is := func(err, want error) {
			if !errors.Is(err, want) {
				t.Errorf("rank %d: %v, want %v", world.Rank(), err, want)
			}
		}
		_, err := world.OpenFile(folder+"/absent", os.O_RDONLY, 0)
		is(err, os.ErrNotExist)
		_, err = world.OpenFile(folder+"/new", os.O_WRONLY|os.O_APPEND, 0)
		is(err, mpi.ErrArg)
		f := value(world.OpenFile("/dev/full", os.O_WRONLY, 0))
		is(mpi.WriteAt(f, []int{1}, 0), syscall.ENOSPC)
		is(mpi.WriteAtAll(f, make([]int, world.Rank()/2), 0), syscall.ENOSPC)
		_, err = value(mpi.IwriteAtAll(f, make([]int, world.Rank()/2), 0)).Wait(t.Context())
		is(err, syscall.ENOSPC)
		is(mpi.WriteAtAll(f, []int{}, world.Rank()-1), mpi.ErrArg)
		is(mpi.SetView[int](f, 0, mpi.Axis{Size: 2, Start: world.Rank(), Count: 1}), mpi.ErrArg)
		is(mpi.WriteAt(f, []string{""}, 0), mpi.ErrType)
		must(f.Close())
		is(f.Close(), mpi.ErrFile)
		return nil
	})
}
