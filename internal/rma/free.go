package rma

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// CheckNoEpoch fails if the rank is in an epoch, so that the window cannot be freed yet.
func (w *Window) CheckNoEpoch() error {
	return w.withEngine(func() error { return cmp.Or(w.checkNoAccessEpoch(), w.checkNoExposureEpoch()) })
}

// Free frees the window once all its ranks have called it.
func (w *Window) Free(caller uintptr) error {
	if err := w.CheckNoEpoch(); err != nil {
		return err
	}
	if err := w.withEngine(func() error { return w.closeGlobal(caller) }); err != nil {
		return err
	}
	if err := w.Comm.Barrier(caller); err != nil {
		return err
	}
	w.close()
	return nil
}

// close releases the window's resources. No rank may access the window any more.
func (w *Window) close() {
	if err := w.enter(); err != nil {
		return // the rank has been halted, and its peers may still use the memory
	}
	w.freed = true
	if w.slot >= 0 {
		w.Engine.RMA.Withdraw(w.slot)
	}
	for _, t := range w.contacted {
		t.outstanding.collect(w.Engine)
	}
	w.Engine.Unlock()
	w.registry.remove(w)
	unmap(w.memory)
	for _, rank := range w.nodeRanks {
		unmap(w.targets[rank].queue)
	}
	if w.block.Size > 0 {
		w.block.Release(w.Engine.Node.FD)
	}
	w.Comm.Release()
}

func unmap(memory []byte) {
	if memory != nil {
		_ = unix.Munmap(memory) // a failure only wastes address space
	}
}
