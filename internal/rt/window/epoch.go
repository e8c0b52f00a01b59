package window

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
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
		return gocall.Errorf(fault.Assert, "assert is %#x, which is no sum of the MPI_MODE_NO constants", int(a))
	}
	return nil
}

// epoch is the kind of access epoch that a rank is in.
type epoch uint8

// The epochs. Those from fenceEpoch on give access to every target, and the others to the targets that are open.
const (
	noEpoch epoch = iota
	startEpoch
	lockEpoch
	fenceEpoch // until an operation is issued, a lock or a start may still replace it
	lockAllEpoch
)

// canAccess reports whether the current epoch allows operations on a target.
func (w *State) canAccess(t *Target) bool { return w.epoch >= fenceEpoch || t.open }

// locked reports whether a passive-target epoch includes a target.
func (w *State) locked(t *Target) bool {
	return w.epoch == lockAllEpoch || w.epoch == lockEpoch && t.open
}

// accessError returns the error for a target that no access epoch includes.
func (w *State) accessError(t *Target) error {
	switch w.epoch {
	case startEpoch:
		return gocall.Errorf(fault.RMASync, "rank %d is not in the group that MPI_Win_start was given", t.Rank)
	case lockEpoch:
		return notLocked(t.Rank)
	}
	return gocall.Errorf(fault.RMASync, "no epoch is open: an access must follow a fence, a start or a lock")
}

func notLocked(rank int) error {
	return gocall.Errorf(fault.RMASync, "this rank does not hold a lock on rank %d", rank)
}

func (w *State) checkNoAccessEpoch() error {
	switch {
	case w.epoch == startEpoch:
		return gocall.Errorf(fault.RMASync, "the epoch that MPI_Win_start opened has had no MPI_Win_complete")
	case w.epoch == lockEpoch:
		return gocall.Errorf(fault.RMASync, "this rank has locks on %d of the targets: unlock them first", w.locks)
	case w.epoch == lockAllEpoch:
		return gocall.Errorf(fault.RMASync, "this rank has locked all the targets: unlock them first")
	case w.epoch == fenceEpoch && w.issued:
		return gocall.Errorf(fault.RMASync, "accesses have been made since the last fence, and another must end them first")
	}
	return nil
}

func (w *State) checkNoExposureEpoch() error {
	if w.exposing {
		return gocall.Errorf(fault.RMASync, "the epoch that MPI_Win_post opened has had no MPI_Win_wait")
	}
	return nil
}
