package rmaop

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// GlobalLock is the upper level of a window's two-level lock. MPI_Win_lock_all takes only this, as AllShared, so gets all
// the targets at once. An exclusive lock takes this as SomeExclusive, and the target's own Lock. A shared lock takes only the latter.
//
// Each node has one, and the queue of that on rank 0's node is the one in use. A rank keeps its hold, as a Lease,
// until a request for the other mode recalls it. So ranks that all use one mode neither send messages nor share a cache line.
//
// Its methods but Lease want the guard of its Queue. The leases lie before it in memory.
type GlobalLock struct {
	unrecalled int32 // 1 + the first rank in the list of leases to recall, or 0
	Queue      Lock
}

// Lease is one rank's hold on the GlobalLock.
type Lease struct {
	// In the GlobalLock of the rank's own node:
	state atomic.Uint32
	// In that of rank 0's, under its guard:
	next         int32 // as GlobalLock.unrecalled
	slot         int32 // where a rank on another node has exposed its part, or Local
	held, listed bool
	_            [50]byte
}

// Local is the slot of a rank on rank 0's node.
const Local = -1

// The states of a Lease.
const (
	leaseNone     = iota
	leaseIdle     // held, and no epoch needs it
	leaseBusy     // in use, or asked for
	leaseRecalled // the same, and to be given back after use
)

const leaseSize = int(unsafe.Sizeof(Lease{}))

// GlobalLockSize returns the bytes that a GlobalLock takes in a window of so many ranks.
func GlobalLockSize(ranks int) int {
	return leasesSize(ranks) + withEntries(unsafe.Sizeof(GlobalLock{}), ranks)
}

func leasesSize(ranks int) int { return (ranks*leaseSize + 127) &^ 127 }

// GlobalLockAt returns the one whose GlobalLockSize bytes start at addr.
func GlobalLockAt(addr uintptr, ranks int) raw.Ref[GlobalLock] {
	return raw.Ref[GlobalLock](addr + uintptr(leasesSize(ranks)))
}

// Lease returns a rank's.
func (g *GlobalLock) Lease(rank int) *Lease { return raw.Index[Lease](raw.Addr(g), -1-rank) }

// Ask is for the lease's rank, before it asks for the lock.
func (l *Lease) Ask() { l.state.Store(leaseBusy) }

// Resume puts an idle lease in use again, and reports whether there was one.
func (l *Lease) Resume() bool { return l.state.CompareAndSwap(leaseIdle, leaseBusy) }

// Keep makes a lease that was in use idle. It fails if the lease has been recalled: the rank then calls End, and gives the lock back.
func (l *Lease) Keep() bool { return l.state.CompareAndSwap(leaseBusy, leaseIdle) }

// End is for the lease's rank, before it gives the lock back.
func (l *Lease) End() { l.state.Store(leaseNone) }

// Recall ends an idle lease and reports true: the caller then gives the lock back for its rank. One that is in use ends after that use.
func (l *Lease) Recall() bool {
	for {
		switch state := l.state.Load(); {
		case state == leaseIdle && l.state.CompareAndSwap(state, leaseNone):
			return true
		case state == leaseBusy && l.state.CompareAndSwap(state, leaseRecalled), state == leaseNone, state == leaseRecalled:
			return false
		}
	}
}

// Acquire is Lock.Take, for a rank that has exposed its part in slot or is Local.
func (g *GlobalLock) Acquire(rank, ranks, slot int, mode Mode) (granted bool) {
	g.Lease(rank).slot = int32(slot)
	granted = g.Queue.Acquire(rank, ranks, mode)
	if granted {
		g.list(rank)
	}
	return granted
}

func (g *GlobalLock) list(rank int) {
	l := g.Lease(rank)
	l.held = true
	if !l.listed {
		l.listed, l.next, g.unrecalled = true, g.unrecalled, int32(rank+1)
	}
}

// Release is Lock.Give.
func (g *GlobalLock) Release(rank int) {
	g.Lease(rank).held = false
	g.Queue.Release(rank)
}

// Next returns a rank that must be told something, or -1. If slot is Local, that is that it has the lock.
// Otherwise the rank is on another node and has exposed its part in that slot, and its lease is recalled.
// Next itself recalls the leases of ranks on this node.
func (g *GlobalLock) Next(ranks int) (rank, slot int) {
	for {
		rank = g.Queue.Next(ranks)
		if rank >= 0 {
			g.list(rank)
			return rank, Local
		}
		if !g.Queue.Wanted() || g.unrecalled == 0 {
			return -1, Local
		}
		rank = int(g.unrecalled - 1)
		l := g.Lease(rank)
		l.listed, g.unrecalled = false, l.next
		switch {
		case !l.held:
		case l.slot != Local:
			return rank, int(l.slot)
		case l.Recall():
			g.Release(rank)
		}
	}
}
