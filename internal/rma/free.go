package rma

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/waitstate"
)

// Free frees the window once all its surviving ranks have called it. If it returns a fault.ProcFailed, it has freed the window too.
func (w *Window) Free(caller uintptr) error {
	if err := w.CheckNoEpoch(); err != nil {
		return err
	}
	if w.Checker != nil {
		if err := w.Checker.BeforeFree(caller); err != nil {
			return err
		}
	}
	err := w.Quiesce(waitstate.Call{Caller: caller})
	switch {
	case failedOtherwise(err):
	case w.private.Tolerant:
		err = w.confirm(err, caller)
	default:
		err = w.Comm.Barrier(caller)
	}
	if !failedOtherwise(err) {
		w.close()
	}
	return err
}

// failedOtherwise reports whether there is an error that no rank's death has caused.
func failedOtherwise(err error) bool { return err != nil && !errors.Is(err, fault.ProcFailed) }

// confirm is core.Private.Confirm for ranks that start no more operations. If it reports a death, no survivor touches the window again.
func (w *Window) confirm(own error, caller uintptr) error {
	err := w.private.Confirm(own, caller)
	if errors.Is(err, fault.ProcFailed) {
		// Packets may be left, since their origins had no replies to wait for. A target would apply those to its node's block.
		w.Abandon()
		_ = w.private.Confirm(err, caller) // it has the same outcome
	}
	return err
}

// close releases the window's resources. No rank may access the window any more.
func (w *Window) close() {
	if w.Close() != nil {
		return // the rank has been halted, and its peers may still use the memory
	}
	w.closeRDMA()
	w.registry.remove(w)
	releases := w.block.Size > 0 && w.claimBlock()
	unmap(w.memory)
	if releases {
		w.block.Release(w.Engine.Node.FD)
	}
	w.Comm.Release()
}

// claimBlock reports whether this rank is to release its node's block. That falls to the rank that has reserved it or, if that
// has died, to the first survivor to ask. The one that takes the token out of the block does, since the dead rank may have done so too.
func (w *Window) claimBlock() bool {
	if !w.private.Tolerant || w.memory == nil {
		return true
	}
	if w.Engine.Enter() != nil {
		return false
	}
	defer w.Engine.Unlock()
	due := w.reserves() || w.Engine.HasFailed(w.Comm.Peers[w.nodeRanks[0]])
	return due && w.blockState().token.CompareAndSwap(w.blockToken(), 0)
}

// blockToken returns a hash of the window's context, which a later user of the block's pages will not store by chance.
func (w *Window) blockToken() uint64 {
	return (w.Comm.Context + 1) * raw.HashFactor
}

func unmap(memory []byte) {
	if memory != nil {
		_ = unix.Munmap(memory) // a failure only wastes address space
	}
}
