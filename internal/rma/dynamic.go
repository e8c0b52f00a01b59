package rma

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// changeAttached runs edit on the rank's own part, while no operation is being applied to it.
func (w *Window) changeAttached(edit func(*rmaop.Part) error) error {
	if w.Flavor != Dynamic {
		return fault.New(fault.RMAFlavor, "the window is not from MPI_Win_create_dynamic")
	}
	part := &w.Local.Part
	part.Mutex().Lock()
	defer part.Mutex().Unlock()
	return edit(part)
}

// Attach exposes memory in a dynamic window. Origins give its address as the displacement.
func (w *Window) Attach(base uintptr, size int) error {
	return w.changeAttached(func(part *rmaop.Part) error {
		switch {
		case size < 0 || size > maxPartSize:
			return fault.New(fault.Size, "the size is %d", size)
		case size == 0:
			w.emptyAttached[base]++
			return nil
		case base == 0 || base > maxAddress:
			return fault.New(fault.Base, "the base is %#x, and the size is %d", base, size)
		}
		if other, added := part.Attached.Add(rmaop.Run{At: int(base), Size: size}); !added {
			return fault.New(fault.RMAAttach, "the %d bytes at %#x overlap the %d at %#x, which are attached already", size, base, other.Size, other.At)
		}
		return nil
	})
}

// Detach undoes the Attach that was given base.
func (w *Window) Detach(base uintptr) error {
	return w.changeAttached(func(part *rmaop.Part) error {
		if w.emptyAttached[base] > 0 {
			w.emptyAttached[base]--
			if w.emptyAttached[base] == 0 {
				delete(w.emptyAttached, base)
			}
			return nil
		}
		if removed := part.Attached.Remove(int(base)); !removed {
			return fault.New(fault.Base, "no attached memory starts at %#x", base)
		}
		part.Control.Ptr().Detaches.Add(1)
		return nil
	})
}
