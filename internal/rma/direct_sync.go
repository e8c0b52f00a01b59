package rma

import "github.com/tutti-mpi/tutti/internal/rt/rmaop"

// The shortcuts for synchronising, under the same rules as those in direct.go.

// FlushAtOnce is the shortcut for a Flush of either kind.
func (w *Window) FlushAtOnce(rank int) bool {
	if uint(rank) >= uint(len(w.targets)) || w.targets[rank].far != nil || !w.flushes(&w.targets[rank]) {
		return false
	}
	if !w.ordered || w.e.Threaded() { // or the flag may be about another thread's access
		fence()
	}
	w.ordered = false
	return w.breatheAtOnce()
}

// FlushAllAtOnce is the shortcut for a FlushAll of either kind.
func (w *Window) FlushAllAtOnce() bool { return w.passive() && len(w.flights) == 0 && w.SyncAtOnce() }

// SyncAtOnce is the shortcut for Sync.
func (w *Window) SyncAtOnce() bool {
	fence()
	return w.breatheAtOnce()
}

func (w *Window) breatheAtOnce() bool {
	w.calls++
	return w.calls%breathEvery != 0 || w.pollAtOnce()
}

func (w *Window) pollAtOnce() bool {
	w.e.Lock()
	polled := w.e.Poll()
	w.e.Unlock()
	if !polled { // a user's operator is due, so the usual way must poll too
		w.calls--
	}
	return polled
}

// LockAtOnce is the shortcut for a Lock that need not wait.
func (w *Window) LockAtOnce(rank int, exclusive bool, assert Assertion) bool {
	if uint(rank) >= uint(len(w.targets)) || w.targets[rank].route == far || assert&^NoCheck != 0 {
		return false
	}
	t, hold := &w.targets[rank], unlocked
	w.e.Lock()
	switch lock := &t.part.Control.Ptr().Lock; {
	case w.epoch != closed && w.epoch != locked || t.hold != unlocked:
	case assert != 0:
		fence()
		hold = assumed
	case lock.Mutex.Try():
		hold = w.takeAtOnce(lock, exclusive)
		lock.Mutex.Unlock()
	}
	if hold != unlocked {
		w.epoch, w.locks, t.hold, t.open = locked, w.locks+1, hold, true
	}
	w.e.Unlock()
	return hold != unlocked
}

// takeAtOnce wants the lock's guard.
func (w *Window) takeAtOnce(lock *rmaop.Lock, exclusive bool) hold {
	mode, held := rmaop.Shared, heldShared
	if exclusive {
		mode, held = rmaop.Exclusive, heldExclusive
	}
	if !lock.Free(mode) || exclusive && !w.enterAtOnce(rmaop.SomeExclusive) {
		return unlocked
	}
	lock.Acquire(w.own.Comm.Rank, len(w.targets), mode)
	return held
}

// UnlockAtOnce is the shortcut for an Unlock that nobody waits for.
func (w *Window) UnlockAtOnce(rank int) bool {
	if uint(rank) >= uint(len(w.targets)) || w.targets[rank].route == far || !w.breatheAtOnce() {
		return false
	}
	t := &w.targets[rank]
	w.e.Lock()
	given := w.epoch == locked && t.open && w.giveAtOnce(t)
	if given {
		w.unlocked(t)
	}
	w.e.Unlock()
	return given
}

func (w *Window) giveAtOnce(t *target) bool {
	lock := &t.part.Control.Ptr().Lock
	if t.hold == assumed {
		fence()
		return true
	}
	if !lock.Mutex.Try() {
		return false
	}
	given := !lock.Wanted() && (t.hold == heldShared || w.leaveAtOnce())
	if given {
		lock.Release(w.own.Comm.Rank)
	}
	lock.Mutex.Unlock()
	return given
}
