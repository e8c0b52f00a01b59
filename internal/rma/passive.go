package rma

import (
	"cmp"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// Passive-target synchronization.

// Lock waits for a target's window lock, and opens an access epoch for that target.
func (w *Window) Lock(rank int, exclusive bool, assert Assertion, caller uintptr) error {
	if err := assert.check(); err != nil {
		return err
	}
	return w.withTarget(rank, func(t *target) (err error) {
		if w.Epoch != window.LockEpoch {
			if err := w.checkNoAccessEpoch(); err != nil {
				return err
			}
		} else if t.Lock != window.Unlocked {
			return fault.New(fault.RMASync, "this rank has a lock on rank %d already", rank)
		}
		switch {
		case assert&NoCheck != 0:
			w.AddLock(t.Target, window.NoCheck)
		case exclusive:
			w.AddLock(t.Target, window.Exclusive)
			err = w.acquireExclusive(t, caller)
		default:
			w.AddLock(t.Target, window.Shared)
			err = w.acquireShared(t, caller)
		}
		window.MemoryBarrier()
		t.Open = true
		return err
	})
}

// Unlock completes the operations on a target, releases its lock, and ends its epoch.
func (w *Window) Unlock(rank int, caller uintptr) error {
	return w.withTarget(rank, func(t *target) (err error) {
		if w.Epoch != window.LockEpoch || !t.Open {
			return notLocked(rank)
		}
		t.Open = false
		if t.Lock == window.NoCheck {
			window.MemoryBarrier()
		} else {
			err = w.release(t, caller)
		}
		if err == nil {
			err = w.awaitCompletion(true, caller, t)
		}
		if t.Lock == window.Exclusive { // not sooner: a rank that locks all must find the operations complete
			err = cmp.Or(err, w.leaveGlobal())
		}
		w.RemoveLock(t.Target)
		return cmp.Or(err, w.pollIfDue())
	})
}

// LockAll opens an epoch with a shared lock on every target. It waits until no rank has an exclusive one.
func (w *Window) LockAll(assert Assertion, caller uintptr) error {
	return w.withEngine(func() (err error) {
		if err := cmp.Or(assert.check(), w.checkNoAccessEpoch()); err != nil {
			return err
		}
		w.Epoch = window.LockAllEpoch
		w.lockAllNoCheck = assert&NoCheck != 0
		if !w.lockAllNoCheck {
			err = w.joinGlobal(rmaop.AllShared, caller)
		}
		window.MemoryBarrier()
		return err
	})
}

// UnlockAll completes all operations, and ends the epoch that LockAll opened.
func (w *Window) UnlockAll(caller uintptr) error {
	return w.withEngine(func() error {
		if w.Epoch != window.LockAllEpoch {
			return fault.New(fault.RMASync, "this rank has not locked all the targets")
		}
		window.MemoryBarrier()
		err := w.awaitCompletion(true, caller, w.contacted...)
		if !w.lockAllNoCheck {
			err = cmp.Or(err, w.leaveGlobal())
		}
		w.Epoch = window.NoEpoch
		return cmp.Or(err, w.pollIfDue())
	})
}

// Flush completes the operations on a target locally and, if remote is set, at the target too.
func (w *Window) Flush(rank int, remote bool, caller uintptr) error {
	return w.withTarget(rank, func(t *target) error {
		if !w.Locked(t.Target) {
			return notLocked(rank)
		}
		window.MemoryBarrier()
		return cmp.Or(w.awaitCompletion(remote, caller, t), w.pollIfDue())
	})
}

// FlushAll flushes every target.
func (w *Window) FlushAll(remote bool, caller uintptr) error {
	return w.withEngine(func() error {
		if !w.Passive() {
			return fault.New(fault.RMASync, "this rank holds no lock")
		}
		window.MemoryBarrier()
		return cmp.Or(w.awaitCompletion(remote, caller, w.contacted...), w.pollIfDue())
	})
}

// Sync orders the rank's own loads and stores against those of others.
func (w *Window) Sync() error {
	window.MemoryBarrier()
	return w.withEngine(w.pollIfDue)
}

// withTarget runs do for a rank under the engine's lock. For ProcNull it does nothing.
func (w *Window) withTarget(rank int, do func(*target) error) error {
	if rank == core.ProcNull {
		return nil
	}
	t, err := w.target(rank)
	if err != nil {
		return err
	}
	return w.withEngine(func() error { return do(t) })
}
