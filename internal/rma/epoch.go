package rma

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// Assertion is the assert argument of a synchronization call. The bits are MPICH's.
type Assertion int

// The assertions.
const (
	NoCheck Assertion = 1024 << iota
	NoStore
	NoPut
	NoPrecede
	NoSucceed
)

// check accepts any assertion in any call, as MPICH does.
func (a Assertion) check() error {
	if a&^(NoCheck|NoStore|NoPut|NoPrecede|NoSucceed) != 0 {
		return fault.New(fault.Assert, "assert is %#x, which is no sum of the MPI_MODE_NO constants", int(a))
	}
	return nil
}

// The callers of the following hold the engine's lock.

// checkAccess fails unless an access epoch includes the target.
func (w *Window) checkAccess(t *target) error {
	switch {
	case w.CanAccess(t.Target):
		return nil
	case w.Epoch == window.StartEpoch:
		return fault.New(fault.RMASync, "rank %d is not in the group that MPI_Win_start was given", t.rank)
	case w.Epoch == window.LockEpoch:
		return notLocked(t.rank)
	}
	return fault.New(fault.RMASync, "no epoch is open: an access must follow a fence, a start or a lock")
}

func notLocked(rank int) error {
	return fault.New(fault.RMASync, "this rank does not hold a lock on rank %d", rank)
}

func (w *Window) checkNoAccessEpoch() error {
	switch {
	case w.Epoch == window.StartEpoch:
		return fault.New(fault.RMASync, "the epoch that MPI_Win_start opened has had no MPI_Win_complete")
	case w.Epoch == window.LockEpoch:
		return fault.New(fault.RMASync, "this rank has locks on %d of the targets: unlock them first", w.Locks)
	case w.Epoch == window.LockAllEpoch:
		return fault.New(fault.RMASync, "this rank has locked all the targets: unlock them first")
	case w.Epoch == window.FenceEpoch && w.Issued:
		return fault.New(fault.RMASync, "accesses have been made since the last fence, and another must end them first")
	}
	return nil
}

func (w *Window) checkNoExposureEpoch() error {
	if w.exposing {
		return fault.New(fault.RMASync, "the epoch that MPI_Win_post opened has had no MPI_Win_wait")
	}
	return nil
}
