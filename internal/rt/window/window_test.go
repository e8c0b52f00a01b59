package window

import (
	"math"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// The ranks of a test window. Each part is four int64s.
const (
	self = iota
	mapped
	remote
	ranks
)

// allocate returns the address of a zeroed page that does not move.
func allocate(t *testing.T) uintptr {
	memory, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	return raw.Addr(&memory[0])
}

func newState(t *testing.T) *State {
	w := &State{Engine: new(engine.Engine)}
	w.Local.Global = rmaop.GlobalLockAt(allocate(t), ranks)
	for _, route := range []Route{self: Mapped, mapped: Mapped, remote: Network} {
		part := rmaop.Part{Control: raw.Ref[rmaop.Control](allocate(t)), Base: allocate(t), Size: 32}
		w.Targets = append(w.Targets, Target{Part: part, DispUnit: 8, WordDisps: 4, Route: route})
	}
	w.Targets[remote].WordDisps = 0
	return w
}

func TestOperationsNeedAnEpochAndStayInside(t *testing.T) {
	w, buffer := newState(t), allocate(t)
	for _, c := range []struct {
		epoch         Epoch
		rank, disp, n int
		want          bool
	}{
		{FenceEpoch, mapped, 0, 32, true},
		{LockAllEpoch, mapped, 3, 8, true},
		{NoEpoch, mapped, 0, 8, false},
		{LockEpoch, mapped, 0, 8, false},
		{FenceEpoch, remote, 0, 8, false},
		{FenceEpoch, ranks, 0, 8, false},
		{FenceEpoch, -1, 0, 8, false},
		{FenceEpoch, mapped, 3, 9, false},
		{FenceEpoch, mapped, 4, 1, false},
		{FenceEpoch, mapped, 4, 8, false},
		{FenceEpoch, mapped, -1, 8, false},
		{FenceEpoch, mapped, math.MaxInt/4 + 1, 8, false}, // the offset wraps round to 0
	} {
		w.Epoch = c.epoch
		w.Issued = false
		put := w.TryCopy(true, c.rank, c.disp, buffer, c.n)
		get := w.TryCopy(false, c.rank, c.disp, buffer, c.n)
		atomic := w.TryAtomic(c.rank, c.disp, &rmaop.Update{Code: rmaop.Replace, Size: c.n, Data: buffer})
		got := []bool{put, get, atomic, w.Issued}
		if c.n == 8 {
			got = append(got, w.TryPutWord(c.rank, c.disp, buffer), w.TryFetchAndAddWord(c.rank, c.disp, buffer, buffer+8))
		}
		if slices.Contains(got, !c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOperationsMoveData(t *testing.T) {
	w, buffer := newState(t), allocate(t)
	w.Epoch = FenceEpoch
	values := raw.At[[4]int64](buffer)
	values[0], values[1] = 5, 7
	add := rmaop.Update{Code: rmaop.AddInteger, Size: 8, Data: buffer, Result: buffer + 16}
	if !w.TryCopy(true, mapped, 1, buffer, 16) || !w.TryAtomic(mapped, 2, &add) || !w.TryCopy(false, mapped, 2, buffer+24, 8) {
		t.Fatal("a fast path failed")
	}
	w.Targets[mapped].Part.Mutex().Lock()
	if w.TryAtomic(mapped, 2, &add) || w.TryFetchAndAddWord(mapped, 2, buffer, buffer+16) {
		t.Error("an atomic operation ignored the part's mutex")
	}
	if part := *raw.At[[4]int64](w.Targets[mapped].Part.Base); part != [4]int64{0, 5, 12, 0} || *values != [4]int64{5, 7, 7, 12} {
		t.Errorf("the part is %v, and the origin has %v", part, *values)
	}
}

func TestLockFastPaths(t *testing.T) {
	w := newState(t)
	expect := func(what string, got, want bool) {
		t.Helper()
		if got != want {
			t.Fatalf("%s: got %t", what, got)
		}
	}
	expect("flush without a lock", w.TryFlush(mapped), false)
	expect("lock on another node", w.TryLock(remote, Shared), false)
	expect("exclusive lock without a lease", w.TryLock(mapped, Exclusive), false)
	expect("shared lock", w.TryLock(self, Shared), true)
	expect("second lock on one target", w.TryLock(self, Shared), false)
	expect("flush", w.TryFlush(self), true)

	w.Global.Mode = rmaop.SomeExclusive
	w.Lease().Begin()
	w.Lease().Suspend()
	expect("exclusive lock with an idle lease", w.TryLock(mapped, Exclusive), true)
	expect("unlock", w.TryUnlock(mapped), true)
	expect("epoch while a lock remains", w.Epoch == LockEpoch, true)
	expect("exclusive lock again", w.TryLock(mapped, Exclusive), true)
	w.Lease().Recall()
	expect("unlock with a recalled lease", w.TryUnlock(mapped), false)

	w.Targets[self].Part.Control.Ptr().Lock.Acquire(mapped, ranks, rmaop.Exclusive)
	expect("unlock with a waiter", w.TryUnlock(self), false)
}
