package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// plainBytes returns the size of a buffer, if it has the target's count and datatype,
// and that is predefined and has no gaps. Otherwise it returns 0.
func plainBytes(addr, count, datatype, targetCount, targetType int) int {
	if addr <= 0 || uint(count) >= 1<<32 || count != targetCount || datatype != targetType {
		return 0
	}
	return count * handle.PlainSize(handle.Handle(datatype))
}

// plainType returns the datatype that a handle names, if it is predefined and has no gaps, and otherwise nil.
func plainType(word int) *datatype.Type {
	if handle.PlainSize(handle.Handle(word)) == 0 {
		return nil
	}
	return handle.Committed(handle.Handle(word))
}

// overlap reports whether the n bytes at a overlap those at b.
func overlap(a, b, n int) bool { return uint(a-b+n-1) < uint(2*n-1) }

func put(f *handle.Frame) bool {
	a := &f.Args
	w, n := handle.Window(handle.Handle(a[7])), plainBytes(a[0], a[1], a[2], a[5], a[6])
	return w != nil && (n == 8 && w.TryPutWord(a[3], a[4], uintptr(a[0])) || n > 0 && w.TryCopy(true, a[3], a[4], uintptr(a[0]), n))
}

func get(f *handle.Frame) bool {
	a := &f.Args
	w, n := handle.Window(handle.Handle(a[7])), plainBytes(a[0], a[1], a[2], a[5], a[6])
	return w != nil && n > 0 && w.TryCopy(false, a[3], a[4], uintptr(a[0]), n)
}

// accumulate makes an MPI_Accumulate of count > 0 elements, or an MPI_Get_accumulate if result is not 0.
func accumulate(origin, result, count, datatype, rank, disp, operation, win int) bool {
	w, t, op := handle.Window(handle.Handle(win)), plainType(datatype), handle.Ops.Lookup(handle.Handle(operation))
	if w == nil || t == nil || op == nil {
		return false
	}
	size := count * t.Size()
	code, kernel, defined := rmaop.ForOp(op.Predefined, t, size)
	if !defined || code == rmaop.NoOp && result == 0 || code != rmaop.NoOp && (origin <= 0 || overlap(origin, result, size)) {
		return false
	}
	u := rmaop.Update{Code: code, Kernel: kernel, Size: size, Data: uintptr(origin), Result: uintptr(result)}
	mode := cpu.MaskTraps() // the front leaves traps on for these calls, to keep a sum of integers fast
	made := w.TryAtomic(rank, disp, &u)
	cpu.RestoreTraps(mode)
	return made
}

func fetchAndOp(f *handle.Frame) bool {
	a := &f.Args
	size := handle.SummedSize(handle.Handle(a[2]))
	if size == 0 || a[5] != handle.MPI_SUM {
		return a[1] > 0 && accumulate(a[0], a[1], 1, a[2], a[3], a[4], a[5], a[6])
	}
	// Fetch-and-add of an integer needs neither the handle tables nor masked traps, which would double its time.
	w := handle.Window(handle.Handle(a[6]))
	if w == nil || min(a[0], a[1]) <= 0 {
		return false
	}
	if size == 8 && w.TryFetchAndAddWord(a[3], a[4], uintptr(a[0]), uintptr(a[1])) {
		return true
	}
	u := rmaop.Update{Code: rmaop.AddInteger, Size: size, Data: uintptr(a[0]), Result: uintptr(a[1])}
	return !overlap(a[0], a[1], size) && w.TryAtomic(a[3], a[4], &u)
}

func compareAndSwap(origin, compare, result, datatype, rank, disp, win int) bool {
	w, t := handle.Window(handle.Handle(win)), plainType(datatype)
	if w == nil || t == nil || !rmaop.CanCompare(t) || min(origin, compare, result) <= 0 ||
		overlap(origin, result, t.Size()) || overlap(compare, result, t.Size()) {
		return false
	}
	u := rmaop.Update{Code: rmaop.CompareAndSwap, Size: t.Size(), Data: uintptr(origin), Compare: uintptr(compare), Result: uintptr(result)}
	return w.TryAtomic(rank, disp, &u)
}

func flush(f *handle.Frame) bool {
	w := handle.Window(handle.Handle(f.Args[1]))
	return w != nil && w.TryFlush(f.Args[0])
}

func winLock(lockType, rank, assert, win int) bool {
	w := handle.Window(handle.Handle(win))
	switch {
	case w == nil, lockType != handle.MPI_LOCK_EXCLUSIVE && lockType != handle.MPI_LOCK_SHARED:
		return false
	case assert != 0:
		return assert == handle.MPI_MODE_NOCHECK && w.TryLock(rank, window.NoCheck)
	case lockType == handle.MPI_LOCK_EXCLUSIVE:
		return w.TryLock(rank, window.Exclusive)
	}
	return w.TryLock(rank, window.Shared)
}

// oneSided makes one of the less frequent calls on a window.
func oneSided(f *handle.Frame) bool {
	a := &f.Args
	switch f.Function {
	case handle.MPI_Accumulate:
		return plainBytes(a[0], a[1], a[2], a[5], a[6]) > 0 && accumulate(a[0], 0, a[1], a[2], a[3], a[4], a[7], a[8])
	case handle.MPI_Get_accumulate:
		return plainBytes(a[3], a[4], a[5], a[8], a[9]) > 0 && (a[10] == handle.MPI_NO_OP || a[1] == a[8] && a[2] == a[9]) &&
			accumulate(a[0], a[3], a[8], a[9], a[6], a[7], a[10], a[11])
	case handle.MPI_Compare_and_swap:
		return compareAndSwap(a[0], a[1], a[2], a[3], a[4], a[5], a[6])
	case handle.MPI_Win_flush_all, handle.MPI_Win_flush_local_all:
		w := handle.Window(handle.Handle(a[0]))
		return w != nil && w.TryFlushAll()
	case handle.MPI_Win_sync:
		w := handle.Window(handle.Handle(a[0]))
		return w != nil && w.TrySync()
	case handle.MPI_Win_lock:
		return winLock(a[0], a[1], a[2], a[3])
	case handle.MPI_Win_unlock:
		w := handle.Window(handle.Handle(a[1]))
		return w != nil && w.TryUnlock(a[0])
	}
	return false
}
