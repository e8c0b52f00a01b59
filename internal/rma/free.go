package rma

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"
)

// Idle says why the window cannot be freed yet, if it cannot.
func (w *Window) Idle() error {
	return w.with(func() error { return cmp.Or(w.needNoAccess(), w.needNoExposure()) })
}

// Free ends the window once all its ranks have called it.
func (w *Window) Free(caller uintptr) error {
	if err := w.Idle(); err != nil {
		return err
	}
	if err := w.with(func() error { return w.endGlobal(caller) }); err != nil {
		return err
	}
	if err := w.Comm.Barrier(caller); err != nil {
		return err
	}
	w.close()
	return nil
}

// close gives back what the window holds, once no rank will reach it again.
func (w *Window) close() {
	if w.enter() != nil {
		return // the rank has been halted, and its peers may go on
	}
	w.freed = true
	if w.slot >= 0 {
		w.e.Withdraw(w.slot)
	}
	for _, f := range w.flights {
		f.reap(w.e)
	}
	w.e.Unlock()
	w.host.remove(w)
	maps := [][]byte{w.memory}
	for _, rank := range w.nearby {
		if n := w.targets[rank].near; n != nil {
			maps = append(maps, n.desk)
		}
	}
	for _, memory := range slices.DeleteFunc(maps, func(m []byte) bool { return m == nil }) {
		_ = unix.Munmap(memory) // nothing depends on it
	}
	if w.block.Size > 0 {
		w.block.Release(w.e.SharedFile())
	}
	w.Comm.Release()
}
