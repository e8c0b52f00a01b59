package rma

import (
	"runtime"
	"sync/atomic"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Assertion is what a program promises at a synchronisation. The bits are MPICH's.
type Assertion int

// The assertions.
const (
	NoCheck Assertion = 1024 << iota
	NoStore
	NoPut
	NoPrecede
	NoSucceed
)

// check lets a call have the assertions of another, as programs written for MPICH may.
func (a Assertion) check() error {
	if a&^(NoCheck|NoStore|NoPut|NoPrecede|NoSucceed) != 0 {
		return fault.New(fault.Assert, "assert is %#x, which is no sum of the MPI_MODE_NO constants", int(a))
	}
	return nil
}

// fence orders the caller's loads and stores, on the processor and in the compiler.
func fence() {
	var word atomic.Uint32
	word.Swap(0)
	if runtime.GOARCH != "amd64" { // where a swap is a load and then a store, what follows may pass that store
		word.Load()
	}
}

// What follows wants the engine's lock.

func (w *Window) reaches(t *target) bool { return w.epoch >= fenced || t.open }

func (w *Window) needAccess(t *target, rank int) error {
	switch {
	case w.reaches(t):
		w.used, w.ordered = true, false
		return nil
	case w.epoch == started:
		return fault.New(fault.RMASync, "rank %d is not in the group that MPI_Win_start was given", rank)
	case w.epoch == locked:
		return notLocked(rank)
	}
	return fault.New(fault.RMASync, "no epoch is open: an access must follow a fence, a start or a lock")
}

func notLocked(rank int) error {
	return fault.New(fault.RMASync, "this rank does not hold a lock on rank %d", rank)
}

func (w *Window) needNoAccess() error {
	switch {
	case w.epoch == started:
		return fault.New(fault.RMASync, "the epoch that MPI_Win_start opened has had no MPI_Win_complete")
	case w.epoch == locked:
		return fault.New(fault.RMASync, "this rank has locks on %d of the targets: unlock them first", w.locks)
	case w.epoch == lockedAll:
		return fault.New(fault.RMASync, "this rank has locked all the targets: unlock them first")
	case w.epoch == fenced && w.used:
		return fault.New(fault.RMASync, "accesses have been made since the last fence, and another must end them first")
	}
	return nil
}

func (w *Window) needNoExposure() error {
	if w.exposing {
		return fault.New(fault.RMASync, "the epoch that MPI_Win_post opened has had no MPI_Win_wait")
	}
	return nil
}
