package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rma"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
)

// plainBytes returns the size of a buffer that has the target's count and datatype, if that is plain, and else 0.
func plainBytes(addr, count, datatype, targetCount, targetType int) int {
	if addr <= 0 || uint(count) >= 1<<32 || count != targetCount || datatype != targetType {
		return 0
	}
	return count * handle.PlainSize(handle.Handle(datatype))
}

// plainType returns a predefined datatype that has no gaps, or nil.
func plainType(word int) *datatype.Type {
	if handle.PlainSize(handle.Handle(word)) == 0 {
		return nil
	}
	return handle.Committed(handle.Handle(word))
}

func put(f *handle.Frame) bool {
	a := &f.Args
	w, n := handle.Window(handle.Handle(a[7])), plainBytes(a[0], a[1], a[2], a[5], a[6])
	return w != nil && (n == 8 && w.PutWordAtOnce(a[3], a[4], uintptr(a[0])) || n > 0 && w.PutAtOnce(a[3], a[4], uintptr(a[0]), n))
}

func get(f *handle.Frame) bool {
	a := &f.Args
	w, n := handle.Window(handle.Handle(a[7])), plainBytes(a[0], a[1], a[2], a[5], a[6])
	return w != nil && n > 0 && w.GetAtOnce(a[3], a[4], uintptr(a[0]), n)
}

func accumulate(origin, result, count, datatype, rank, disp, operation, win int) bool {
	w, t, op := handle.Window(handle.Handle(win)), plainType(datatype), handle.Ops.Lookup(handle.Handle(operation))
	if w == nil || t == nil || op == nil || origin < 0 {
		return false
	}
	mode := cpu.MaskTraps() // not in the front, which would make a sum of integers a fifth slower
	made := w.AccumulateAtOnce(rank, disp, uintptr(origin), uintptr(result), count, t, op.Predefined)
	cpu.RestoreTraps(mode)
	return made
}

func fetchAndOp(f *handle.Frame) bool {
	a := &f.Args
	if n := handle.SummedSize(handle.Handle(a[2])); n > 0 && a[5] == handle.MPI_SUM && min(a[0], a[1]) > 0 {
		w := handle.Window(handle.Handle(a[6]))
		if w != nil && (n == 8 && w.AddWordAtOnce(a[3], a[4], uintptr(a[0]), uintptr(a[1])) || w.AddAtOnce(a[3], a[4], uintptr(a[0]), uintptr(a[1]), n)) {
			return true
		}
	}
	return a[1] > 0 && accumulate(a[0], a[1], 1, a[2], a[3], a[4], a[5], a[6])
}

func flush(f *handle.Frame) bool {
	w := handle.Window(handle.Handle(f.Args[1]))
	return w != nil && w.FlushAtOnce(f.Args[0])
}

// oneSided makes one of the rarer calls on a window.
func oneSided(f *handle.Frame) bool {
	switch a := &f.Args; f.Function {
	case handle.MPI_Accumulate:
		return plainBytes(a[0], a[1], a[2], a[5], a[6]) > 0 && accumulate(a[0], 0, a[1], a[2], a[3], a[4], a[7], a[8])
	case handle.MPI_Get_accumulate:
		return plainBytes(a[3], a[4], a[5], a[8], a[9]) > 0 && (a[10] == handle.MPI_NO_OP || a[1] == a[8] && a[2] == a[9]) &&
			accumulate(a[0], a[3], a[8], a[9], a[6], a[7], a[10], a[11])
	case handle.MPI_Compare_and_swap:
		w, t := handle.Window(handle.Handle(a[6])), plainType(a[3])
		return w != nil && t != nil && min(a[0], a[1], a[2]) > 0 && w.SwapAtOnce(a[4], a[5], uintptr(a[0]), uintptr(a[1]), uintptr(a[2]), t)
	case handle.MPI_Win_flush_all, handle.MPI_Win_flush_local_all:
		w := handle.Window(handle.Handle(a[0]))
		return w != nil && w.FlushAllAtOnce()
	case handle.MPI_Win_sync:
		w := handle.Window(handle.Handle(a[0]))
		return w != nil && w.SyncAtOnce()
	case handle.MPI_Win_lock:
		w, exclusive := handle.Window(handle.Handle(a[3])), a[0] == handle.MPI_LOCK_EXCLUSIVE
		return w != nil && (exclusive || a[0] == handle.MPI_LOCK_SHARED) && w.LockAtOnce(a[1], exclusive, rma.Assertion(a[2]))
	case handle.MPI_Win_unlock:
		w := handle.Window(handle.Handle(a[1]))
		return w != nil && w.UnlockAtOnce(a[0])
	}
	return false
}
