package window

import (
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// Shortcuts for the two most common operations: a put of 8 bytes and a fetch-and-add of a 64-bit integer, on the Mapped route,
// in a rank that is not profiled. TryCopy and TryAtomic do the same, but take 9 to 16% longer in a loop of such calls.

// TryPutWord puts the 8 bytes at origin.
func (w *State) TryPutWord(rank, disp int, origin uintptr) bool {
	if !w.hasRank(rank) {
		return false
	}
	t := &w.Targets[rank]
	if !w.allowsWord(t, disp) {
		return false
	}
	w.MarkIssued()
	*raw.At[uint64](t.address(disp)) = *raw.At[uint64](origin)
	return true
}

// TryFetchAndAddWord adds the integer at origin to the target's, and stores the old value at result.
func (w *State) TryFetchAndAddWord(rank, disp int, origin, result uintptr) bool {
	if !w.hasRank(rank) {
		return false
	}
	t := &w.Targets[rank]
	if !w.allowsWord(t, disp) {
		return false
	}
	addr, mutex := t.address(disp), t.Part.Mutex()
	if !mutex.TryOnce() {
		return false
	}
	rmaop.FetchAndAdd[uint64](addr, origin, result)
	w.markAtomicIssued()
	mutex.Unlock()
	return true
}

func (w *State) allowsWord(t *Target, disp int) bool {
	return uint(disp) < uint(t.WordDisps) && w.CanAccess(t) && w.Engine.Profile.Counters() == nil
}
