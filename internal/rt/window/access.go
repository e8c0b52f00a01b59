package window

import "github.com/tutti-mpi/tutti/internal/rt/rmaop"

// TryCopy is the fast path of MPI_Put, or else of MPI_Get, for n > 0 contiguous bytes and a target on this node.
func (w *State) TryCopy(put bool, rank, disp int, buffer uintptr, n int) bool {
	if !w.hasRank(rank) {
		return false
	}
	t := &w.Targets[rank]
	if !w.CanAccess(t) || !t.contains(disp, n) {
		return false
	}
	addr := t.address(disp)
	if t.Route != Mapped {
		copied := t.Process != nil && t.Process.tryCopy(put, addr, buffer, n)
		if copied {
			w.MarkIssued()
			w.count(rank, n, put)
		}
		return copied
	}
	w.MarkIssued()
	w.count(rank, n, put)
	if put {
		rmaop.Copy(addr, buffer, n)
	} else {
		rmaop.Copy(buffer, addr, n)
	}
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
	switch {
	case t.Route != Mapped:
		if applied := t.Process.tryUpdate(u, addr); !applied {
			mutex.Unlock()
			return false
		}
	case u.Code == rmaop.AddInteger && u.Size == 8: // what Apply would call, inlined
		rmaop.FetchAndAdd[uint64](u, addr)
	default:
		u.Apply(addr)
	}
	mutex.Unlock()
	w.Issued = true
	w.afterBarrier = true // Unlock is a full barrier on amd64, the only architecture with direct calls
	w.count(rank, u.Size, u.Code != rmaop.NoOp)
	return true
}

// contains reports whether the n bytes at a displacement lie inside the part. They never do in a dynamic window, whose parts have size 0.
func (t *Target) contains(disp, n int) bool {
	return uint(disp) <= uint(t.MaxDisp) && disp*t.DispUnit+n <= t.Part.Size
}

// address returns the address of a displacement in the target's process.
func (t *Target) address(disp int) uintptr { return t.Part.Base + uintptr(disp*t.DispUnit) }

// count adds an operation on n bytes to the rank's counters, if it is profiled. sends says whether the bytes go to the target.
func (w *State) count(rank, n int, sends bool) {
	if w.Engine.Counters() != nil {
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
	w.Engine.NoteAccess(w.Local.Comm.Peers[rank], n, sent)
	w.Engine.Unlock()
}
