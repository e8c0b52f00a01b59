package device

import "github.com/tutti-mpi/tutti/internal/rt/buffer"

// A window's part stays allocated until the window is freed. So it is offered once, and its peers keep it mapped until they enter MPI_Win_free.

// OfferPart fills in o for a part, or leaves it alone if that cannot be mapped.
func OfferPart(o *Offer, part buffer.Buffer) {
	mutex.Lock()
	contextOf(part.Addr()).offer(o, part)
	mutex.Unlock()
}

// Last returns the driver's latest failure in this process, for a window's target to tell the origin.
func Last() Result { return Result(lastResult.Load()) }
