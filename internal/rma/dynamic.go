package rma

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// changeAttached runs edit when no access is in the midst of an order.
func (w *Window) changeAttached(edit func(*rmaop.Part) error) error {
	if w.Flavor != Dynamic {
		return fault.New(fault.RMAFlavor, "the window is not from MPI_Win_create_dynamic")
	}
	guard := &w.own.Part.Control.Ptr().Mutex
	guard.Lock()
	defer guard.Unlock()
	return edit(&w.own.Part)
}

// Attach lets all ranks reach memory, by its address.
func (w *Window) Attach(base uintptr, size int) error {
	return w.changeAttached(func(part *rmaop.Part) error {
		switch {
		case size < 0 || size > mostSize:
			return fault.New(fault.Size, "the size is %d", size)
		case size == 0:
			w.empties[base]++
			return nil
		case base == 0 || base > farthest:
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
		switch empties := w.empties[base]; {
		case empties > 1:
			w.empties[base]--
		case empties == 1:
			delete(w.empties, base)
		case part.Attached.Remove(int(base)):
			part.Control.Ptr().Detaches.Add(1)
		default:
			return fault.New(fault.Base, "no attached memory starts at %#x", base)
		}
		return nil
	})
}
