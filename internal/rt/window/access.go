package window

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// TryCopy is the fast path of MPI_Put, or else of MPI_Get, for n > 0 contiguous bytes and a target on this node.
func (w *State) TryCopy(put bool, rank, disp int, buffer uintptr, n int) bool {
	if !w.hasRank(rank) {
		return false
	}
	t := &w.Targets[rank]
	if !w.CanAccess(t) || !t.contains(disp, n) {
		return false
	}
	switch addr := t.address(disp); {
	case t.Route != Mapped:
		copied := t.Process != nil && t.Process.tryCopy(put, addr, buffer, n)
		if !copied {
			return false
		}
	case put:
		raw.CopyShort(addr, buffer, n)
	default:
		raw.CopyShort(buffer, addr, n)
	}
	w.MarkIssued()
	w.count(rank, n, put)
	return true
}

// TryAtomic is the fast path of the accumulate calls and of MPI_Compare_and_swap, for a target on
// this node. u.Size is positive, and its datatype is predefined and has no gaps.
func (w *State) TryAtomic(rank, disp int, u *rmaop.Update) bool {
	if !w.hasRank(rank) {
		return false
	}
	t := &w.Targets[rank]
	if !w.CanAccess(t) || !t.contains(disp, u.Size) || u.Size > rmaop.MaxBytes || t.Route != Mapped && t.Process == nil {
		return false
	}
	addr, mutex := t.address(disp), t.Part.Mutex()
	if !mutex.Try() {
		return false
	}
	applied := true
	if t.Route == Mapped {
		u.Apply(addr)
	} else {
		applied = t.Process.tryUpdate(u, addr)
	}
	mutex.Unlock()
	if applied {
		w.markAtomicIssued()
		w.count(rank, u.Size, u.Code != rmaop.NoOp)
	}
	return applied
}

// markAtomicIssued records an operation that ends by unlocking a part's mutex.
// That is a full memory barrier on amd64, the only architecture with direct calls.
func (w *State) markAtomicIssued() {
	w.Issued = true
	w.afterBarrier = true
}

// contains reports whether the n bytes at a displacement lie inside the part. They never do in a dynamic window, whose parts have size 0.
func (t *Target) contains(disp, n int) bool {
	high, offset := bits.Mul64(uint64(disp), uint64(t.DispUnit))
	return high == 0 && offset <= uint64(t.Part.Size) && n <= t.Part.Size-int(offset)
}

// address returns the address of a displacement in the target's process.
func (t *Target) address(disp int) uintptr { return t.Part.Base + uintptr(disp*t.DispUnit) }

// count adds an operation on n bytes to the rank's counters, if it is profiled. sends says whether the bytes go to the target.
func (w *State) count(rank, n int, sends bool) {
	if w.Engine.Profile.Counters() != nil {
		w.countProfiled(rank, n, sends)
	}
}

//go:noinline
func (w *State) countProfiled(rank, n int, sends bool) {
	sent := 0
	if sends {
		sent = n
	}
	w.Engine.Lock()
	w.Engine.Profile.CountAccess(w.Local.Comm.Peers[rank], n, sent)
	w.Engine.Unlock()
}
