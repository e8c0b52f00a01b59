package rma

import (
	"cmp"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// hold is how a rank has one target's lock, or has all of them.
type hold uint8

const (
	unlocked hold = iota
	assumed       // the program has promised that no other conflicts
	heldShared
	heldExclusive
)

// Lock opens an epoch for one target, and waits until that conflicts with no other.
func (w *Window) Lock(rank int, exclusive bool, assert Assertion, caller uintptr) error {
	if err := assert.check(); err != nil || rank == core.ProcNull {
		return err
	}
	t, err := w.target(rank)
	if err != nil {
		return err
	}
	return w.with(func() (err error) {
		if w.epoch != locked {
			if err := w.needNoAccess(); err != nil {
				return err
			}
		} else if t.hold != unlocked {
			return fault.New(fault.RMASync, "this rank has a lock on rank %d already", rank)
		}
		w.epoch, w.locks, t.hold = locked, w.locks+1, assumed
		switch {
		case assert&NoCheck != 0:
		case exclusive:
			t.hold = heldExclusive
			err = w.takeExclusive(rank, caller)
		default:
			t.hold = heldShared
			err = w.takeShared(rank, caller)
		}
		fence()
		t.open = true
		return err
	})
}

// Unlock completes the accesses to a target, and ends its epoch.
func (w *Window) Unlock(rank int, caller uintptr) error {
	if rank == core.ProcNull {
		return nil
	}
	t, err := w.target(rank)
	if err != nil {
		return err
	}
	return w.with(func() error {
		if w.epoch != locked || !t.open {
			return notLocked(rank)
		}
		t.open = false
		var err error
		if t.hold == assumed {
			fence()
		} else {
			err = w.give(rank, caller)
		}
		if err == nil {
			err = w.settle(t.flights(), true, caller)
		}
		if t.hold == heldExclusive { // only now are the accesses complete, for a rank that locks all
			err = cmp.Or(err, w.leaveGlobal())
		}
		w.unlocked(t)
		return cmp.Or(err, w.breathe())
	})
}

// unlocked keeps to the engine's dialect.
func (w *Window) unlocked(t *target) {
	t.hold, t.open, w.locks = unlocked, false, w.locks-1
	if w.locks == 0 {
		w.epoch = closed
	}
}

// LockAll opens an epoch with a shared lock on every target. It waits until no rank has an exclusive one.
func (w *Window) LockAll(assert Assertion, caller uintptr) error {
	return w.with(func() (err error) {
		if err := cmp.Or(assert.check(), w.needNoAccess()); err != nil {
			return err
		}
		w.epoch, w.holdOnAll = lockedAll, assumed
		if assert&NoCheck == 0 {
			w.holdOnAll = heldShared
			err = w.enterGlobal(rmaop.AllShared, caller)
		}
		fence()
		return err
	})
}

// UnlockAll completes all accesses, and ends that epoch.
func (w *Window) UnlockAll(caller uintptr) error {
	return w.with(func() error {
		if w.epoch != lockedAll {
			return fault.New(fault.RMASync, "this rank has not locked all the targets")
		}
		fence()
		err := w.settle(w.flights, true, caller)
		if w.holdOnAll == heldShared {
			err = cmp.Or(err, w.leaveGlobal())
		}
		w.epoch, w.holdOnAll = closed, unlocked
		return cmp.Or(err, w.breathe())
	})
}

// Flush completes the accesses to a target: there too if remotely, and else as far as their buffers go.
func (w *Window) Flush(rank int, remotely bool, caller uintptr) error {
	if rank == core.ProcNull {
		return nil
	}
	t, err := w.target(rank)
	if err != nil {
		return err
	}
	if err := w.enter(); err != nil {
		return err
	}
	defer w.e.Unlock()
	if !w.flushes(t) {
		return notLocked(rank)
	}
	fence()
	return cmp.Or(w.settle(t.flights(), remotely, caller), w.breathe())
}

// FlushAll is Flush for every target.
func (w *Window) FlushAll(remotely bool, caller uintptr) error {
	return w.with(func() error {
		if !w.passive() {
			return fault.New(fault.RMASync, "this rank holds no lock")
		}
		fence()
		return cmp.Or(w.settle(w.flights, remotely, caller), w.breathe())
	})
}

// Sync orders the rank's own loads and stores against those of others.
func (w *Window) Sync() error {
	fence()
	return w.with(w.breathe)
}

// What follows wants the engine's lock.

func (w *Window) passive() bool { return w.epoch == locked || w.epoch == lockedAll }

func (w *Window) flushes(t *target) bool { return w.epoch == lockedAll || w.epoch == locked && t.open }

func (t *target) flights() []*flight {
	if t.far == nil {
		return nil
	}
	return []*flight{t.far}
}

// breathEvery is how many of the calls that a program may spin on make one poll, which
// moves its messages, and lets the rank that it waits for have a CPU if they are scarce.
const breathEvery = 64

func (w *Window) breathe() error {
	w.calls++
	if w.calls%breathEvery != 0 || w.e.Halted() {
		return nil
	}
	return w.e.Progress()
}
