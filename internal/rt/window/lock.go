package window

import "github.com/tutti-mpi/tutti/internal/rt/rmaop"

// LockState says how a rank holds one target's window lock.
type LockState uint8

// The states.
const (
	Unlocked LockState = iota
	NoCheck            // the program has promised, with MPI_MODE_NOCHECK, that no lock conflicts, so none is taken
	Shared
	Exclusive
)

// TryLock is the fast path of MPI_Win_lock, for a lock on this node that is available at once.
func (w *State) TryLock(rank int, state LockState) bool {
	if !w.hasRank(rank) || w.Targets[rank].Route == Network {
		return false
	}
	t := &w.Targets[rank]
	w.Engine.Lock()
	locked := (w.Epoch == NoEpoch || w.Epoch == LockEpoch) && t.Lock == Unlocked && w.tryAcquire(t, state)
	if locked {
		w.AddLock(t, state)
		t.Open = true
	}
	w.Engine.Unlock()
	return locked
}

func (w *State) tryAcquire(t *Target, state LockState) bool {
	if state == NoCheck {
		MemoryBarrier()
		return true
	}
	lock, mode := &t.Part.Control.Ptr().Lock, rmaop.Shared
	if state == Exclusive {
		mode = rmaop.Exclusive
	}
	if !lock.Mutex.Try() {
		return false
	}
	acquired := lock.Available(mode) && (state == Shared || w.TryJoinGlobal(rmaop.SomeExclusive))
	if acquired {
		lock.Acquire(w.Local.Comm.Rank, len(w.Targets), mode)
	}
	lock.Mutex.Unlock()
	return acquired
}

// TryUnlock is the fast path of MPI_Win_unlock, for a lock on this node that no rank waits for.
func (w *State) TryUnlock(rank int) bool {
	if !w.hasRank(rank) || w.Targets[rank].Route == Network {
		return false
	}
	t := &w.Targets[rank]
	if w.PollDue() && !w.poll() {
		return false
	}
	w.Engine.Lock()
	released := w.Epoch == LockEpoch && t.Open && w.tryRelease(t)
	if released {
		w.RemoveLock(t)
	}
	w.Engine.Unlock()
	return released
}

func (w *State) tryRelease(t *Target) bool {
	if t.Lock == NoCheck {
		MemoryBarrier()
		return true
	}
	lock := &t.Part.Control.Ptr().Lock
	if !lock.Mutex.Try() {
		return false
	}
	released := !lock.HasWaiters() && (t.Lock == Shared || w.TryLeaveGlobal())
	if released {
		lock.Release(w.Local.Comm.Rank)
	}
	lock.Mutex.Unlock()
	return released
}

// AddLock records that the rank holds or is acquiring a target's lock, and opens a LockEpoch if there is none.
func (w *State) AddLock(t *Target, state LockState) {
	t.Lock = state
	w.Epoch = LockEpoch
	w.Locks++
}

// RemoveLock records that a target's lock has been released, and closes the epoch if it was the last.
func (w *State) RemoveLock(t *Target) {
	t.Lock = Unlocked
	t.Open = false
	w.Locks--
	if w.Locks == 0 {
		w.Epoch = NoEpoch
	}
}

// GlobalLockUse is what a rank's threads share about its lease on the window's [rmaop.GlobalLock].
type GlobalLockUse struct {
	Mode    rmaop.Mode // the mode of the lease, if there is one
	Users   int        // the epochs that need the lock, and the threads that are about to open one
	Pending bool       // a thread has requested the lock, and waits for the grant
}

// Lease returns the rank's lease on the global lock.
func (w *State) Lease() *rmaop.Lease { return w.Local.Global.Ptr().Lease(w.Local.Comm.Rank) }

// TryJoinGlobal adds a user of the global lock, if the rank has a lease on it in that mode. The caller holds the engine's lock.
func (w *State) TryJoinGlobal(mode rmaop.Mode) bool {
	g := &w.Global
	if g.Mode != mode || g.Pending {
		return false
	}
	joined := g.Users > 0 || w.Lease().Resume()
	if joined {
		g.Users++
	}
	return joined
}

// TryLeaveGlobal removes a user of the global lock, unless it is the last and the lease has been recalled.
// The caller holds the engine's lock.
func (w *State) TryLeaveGlobal() bool {
	left := w.Global.Users != 1 || w.Lease().Suspend()
	if left {
		w.Global.Users--
	}
	return left
}
