package rmaop

import (
	"slices"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

const testRanks = 4

type testLock struct {
	*testing.T
	*Lock
	memory []int64
}

func newTestLock(t *testing.T) testLock {
	memory := onHeap[int64](ControlSize(testRanks) / 8)
	return testLock{t, &raw.At[Control](raw.Addr(&memory[0])).Lock, memory}
}

func (l testLock) goesTo(want ...int) {
	l.Helper()
	var got []int
	for next := l.Next(testRanks); next >= 0; next = l.Next(testRanks) {
		got = append(got, next)
	}
	if !slices.Equal(got, want) {
		l.Fatalf("the lock went to %v, want %v", got, want)
	}
}

func (l testLock) release(rank int, want ...int) {
	l.Helper()
	l.Release(rank)
	l.goesTo(want...)
}

func (l testLock) acquire(rank int, mode Mode, want bool) {
	l.Helper()
	if got := l.Acquire(rank, testRanks, mode); got != want {
		l.Fatalf("rank %d got the lock at once: %t", rank, got)
	}
}

func TestLockServesInOrder(t *testing.T) {
	l := newTestLock(t)
	l.acquire(0, Shared, true)
	l.acquire(1, Exclusive, false)
	l.acquire(2, Shared, false) // behind the writer
	l.acquire(3, Shared, false)
	l.release(0, 1)
	l.acquire(0, Exclusive, false)
	l.release(1, 2, 3)
	l.acquire(1, Shared, false) // round the end of the ring
	l.release(2)
	l.release(3, 0)
	l.release(0, 1)
	l.release(1)
	l.acquire(0, Exclusive, true)
}

func TestBypassLastsAsLongAsTheEarlierHolders(t *testing.T) {
	l := newTestLock(t)
	l.acquire(0, Exclusive, true)
	l.acquire(1, Shared, false)
	l.acquire(2, Exclusive, false)
	l.acquire(3, Shared, false)
	l.Bypass(3, testRanks, 1)
	l.goesTo() // a writer holds it
	l.release(0, 1, 3)
	l.acquire(0, Shared, true)
	l.release(3)
	l.acquire(3, Shared, true)
	l.release(3)
	l.release(1)
	l.acquire(3, Shared, false)
	l.release(0, 2)
}

// Two readers each let go only once the other has the lock again, while a writer waits.
func TestWaitsForABypassGrowButAddUpToLittle(t *testing.T) {
	const turns = 1000
	l := newTestLock(t)
	l.acquire(0, Shared, true)
	l.acquire(2, Exclusive, false)
	longest, total := 0, 0
	for turn := range turns {
		holder, other := turn%2, 1-turn%2
		l.acquire(other, Shared, false)
		waited := 1 + l.Bypass(other, testRanks, 1)
		l.Bypass(other, testRanks, waited)
		l.goesTo(other)
		l.release(holder)
		longest, total = max(longest, waited), total+waited
	}
	if longest < turns || total > 5*turns {
		t.Errorf("in %d turns the longest wait was %d periods, and all took %d", turns, longest, total)
	}
}

func TestGlobalLockRecallsOnlyThoseThatHoldIt(t *testing.T) {
	memory := onHeap[int64](GlobalLockSize(testRanks) / 8)
	g := GlobalLockAt(raw.Addr(&memory[0]), testRanks).Ptr()
	next := func(wantRank, wantSlot int) {
		t.Helper()
		if rank, slot := g.Next(testRanks); rank != wantRank || slot != wantSlot {
			t.Fatalf("got rank %d and slot %d, want %d and %d", rank, slot, wantRank, wantSlot)
		}
	}
	for rank, slot := range []int{Local, Local, 7} {
		g.Lease(rank).Begin()
		g.Acquire(rank, testRanks, slot, AllShared)
	}
	g.Lease(0).Suspend()
	next(-1, Local)
	g.Acquire(3, testRanks, Local, SomeExclusive)
	next(2, 7)
	next(-1, Local)
	if g.Lease(0).Resume() || g.Lease(1).Suspend() {
		t.Fatal("a lease on the node has not been recalled")
	}
	g.Release(1)
	next(-1, Local)
	g.Release(2)
	next(3, Local)
	next(-1, Local)
}
