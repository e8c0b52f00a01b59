package rmaop

import (
	"sync/atomic"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// GlobalLock is the upper level of a window's two-level lock. MPI_Win_lock_all takes only this lock, as AllShared, and so
// gets all the targets at once. An exclusive lock takes it as SomeExclusive, and also the target's Lock. A shared lock does not take it.
//
// Each node has a GlobalLock, but only the queue on rank 0's node is used. After an epoch a rank keeps the lock, as a Lease,
// until a request for the other mode recalls it. So ranks that all use one mode neither send messages nor share a cache line.
//
// The caller of any method but Lease holds Queue.Mutex. The leases lie before the GlobalLock in memory.
type GlobalLock struct {
	unrecalled int32 // the head of the list of leases that have not been recalled: 1 + a rank, or 0 for none
	Queue      Lock
}

// Lease records that one rank holds the GlobalLock.
type Lease struct {
	// This field is used on the rank's own node.
	state atomic.Uint32
	// These are used on rank 0's node, under Queue.Mutex.
	next   int32 // the next in the list of GlobalLock.unrecalled
	slot   int32 // the window's slot in the rank's engine, or Local
	held   bool
	listed bool
	_      [50]byte
}

// Local takes the place of a slot for a rank on rank 0's node.
const Local = -1

// The states of a Lease.
const (
	leaseNone     = iota
	leaseIdle     // held, and no epoch needs it
	leaseBusy     // requested or in use
	leaseRecalled // requested or in use, and to be released after that use
)

const leaseSize = int(unsafe.Sizeof(Lease{}))

// GlobalLockSize returns the bytes that a GlobalLock takes in a window of so many ranks.
func GlobalLockSize(ranks int) int {
	return leasesSize(ranks) + withEntries(unsafe.Sizeof(GlobalLock{}), ranks)
}

func leasesSize(ranks int) int { return (ranks*leaseSize + 127) &^ 127 }

// GlobalLockAt returns the GlobalLock whose GlobalLockSize bytes start at addr.
func GlobalLockAt(addr uintptr, ranks int) raw.Ref[GlobalLock] {
	return raw.Ref[GlobalLock](addr + uintptr(leasesSize(ranks)))
}

// Lease returns a rank's lease.
func (g *GlobalLock) Lease(rank int) *Lease { return raw.Index[Lease](raw.Addr(g), -1-rank) }

// Begin marks the lease as in use. Its rank calls it before it requests the lock.
func (l *Lease) Begin() { l.state.Store(leaseBusy) }

// Resume puts an idle lease in use again, and reports whether there was one.
func (l *Lease) Resume() bool { return l.state.CompareAndSwap(leaseIdle, leaseBusy) }

// Suspend makes a lease that was in use idle. It fails if the lease has been recalled: the rank then calls End, and releases the lock.
func (l *Lease) Suspend() bool { return l.state.CompareAndSwap(leaseBusy, leaseIdle) }

// End gives the lease up. Its rank calls it before it releases the lock.
func (l *Lease) End() { l.state.Store(leaseNone) }

// Recall ends an idle lease and reports true: the caller then releases the lock on behalf of the lease's rank.
// A lease that is in use is marked, so that its rank releases the lock after that use.
func (l *Lease) Recall() bool {
	for {
		state, next := l.state.Load(), uint32(leaseRecalled)
		if state == leaseNone || state == leaseRecalled {
			return false
		}
		if state == leaseIdle {
			next = leaseNone
		}
		if l.state.CompareAndSwap(state, next) {
			return state == leaseIdle
		}
	}
}

// Acquire gives a rank the lock if it need not wait, and otherwise adds it to the queue. A recall will be sent to slot.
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
		l.listed = true
		l.next, g.unrecalled = g.unrecalled, int32(rank+1)
	}
}

// Release removes a rank from the holders.
func (g *GlobalLock) Release(rank int) {
	g.Lease(rank).held = false
	g.Queue.Release(rank)
}

// Next returns a rank that the caller must send a message to, or -1. If slot is Local, the message
// grants the lock. Otherwise it goes to that slot on another node, and recalls the rank's lease.
// Next itself recalls the leases of the ranks on this node.
func (g *GlobalLock) Next(ranks int) (rank, slot int) {
	for {
		rank = g.Queue.Next(ranks)
		if rank >= 0 {
			g.list(rank)
			return rank, Local
		}
		if !g.Queue.HasWaiters() || g.unrecalled == 0 {
			return -1, Local
		}
		rank = int(g.unrecalled - 1)
		l := g.Lease(rank)
		l.listed = false
		g.unrecalled = l.next
		if !l.held {
			continue
		}
		if l.slot != Local {
			return rank, int(l.slot)
		}
		if l.Recall() {
			g.Release(rank)
		}
	}
}
