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
func plainBytes(addr uintptr, count int, datatype handle.Handle, targetCount int, targetType handle.Handle) int {
	if !isAddress(addr) || !isSmall(count) || count != targetCount || datatype != targetType {
		return 0
	}
	return count * handle.PlainSize(datatype)
}

// plainType returns the datatype that a handle names, if it is predefined and has no gaps, and otherwise nil.
func plainType(h handle.Handle) *datatype.Type {
	if handle.PlainSize(h) == 0 {
		return nil
	}
	return handle.Committed(h)
}

// overlap reports whether the n bytes at a overlap those at b.
func overlap(a, b uintptr, n int) bool { return a-b+uintptr(n-1) < uintptr(2*n-1) }

func mpiPut(args *putArgs) bool {
	w := handle.Window(args.Win)
	n := plainBytes(args.OriginAddr, args.OriginCount, args.OriginDatatype, args.TargetCount, args.TargetDatatype)
	return w != nil && (n == 8 && w.TryPutWord(args.TargetRank, args.TargetDisp, args.OriginAddr) ||
		n > 0 && w.TryCopy(true, args.TargetRank, args.TargetDisp, args.OriginAddr, n))
}

func mpiGet(args *getArgs) bool {
	w := handle.Window(args.Win)
	n := plainBytes(args.OriginAddr, args.OriginCount, args.OriginDatatype, args.TargetCount, args.TargetDatatype)
	return w != nil && n > 0 && w.TryCopy(false, args.TargetRank, args.TargetDisp, args.OriginAddr, n)
}

func mpiAccumulate(args *accumulateArgs) bool {
	return plainBytes(args.OriginAddr, args.OriginCount, args.OriginDatatype, args.TargetCount, args.TargetDatatype) > 0 &&
		accumulate(args.OriginAddr, 0, args.TargetCount, args.TargetDatatype, args.TargetRank, args.TargetDisp, args.Op, args.Win)
}

func mpiGetAccumulate(args *getAccumulateArgs) bool {
	return plainBytes(args.ResultAddr, args.ResultCount, args.ResultDatatype, args.TargetCount, args.TargetDatatype) > 0 &&
		(args.Op == handle.MPI_NO_OP || args.OriginCount == args.TargetCount && args.OriginDatatype == args.TargetDatatype) &&
		accumulate(args.OriginAddr, args.ResultAddr, args.TargetCount, args.TargetDatatype, args.TargetRank, args.TargetDisp, args.Op, args.Win)
}

// accumulate makes an MPI_Accumulate of count > 0 elements, or an MPI_Get_accumulate if result is not 0.
func accumulate(origin, result uintptr, count int, datatype handle.Handle, rank, disp int, operation, win handle.Handle) bool {
	w, t, op := handle.Window(win), plainType(datatype), handle.Ops.Lookup(operation)
	if w == nil || t == nil || op == nil {
		return false
	}
	size := count * t.Size()
	code, kernel, defined := rmaop.ForOp(op.Predefined, t, size)
	if !defined || code == rmaop.NoOp && result == 0 || code != rmaop.NoOp && (!isAddress(origin) || overlap(origin, result, size)) {
		return false
	}
	u := rmaop.Update{Code: code, Kernel: kernel, Size: size, Data: origin, Result: result}
	mode := cpu.MaskTraps() // the front leaves traps on for these calls, to keep a sum of integers fast
	done := w.TryAtomic(rank, disp, &u)
	cpu.RestoreTraps(mode)
	return done
}

func mpiFetchAndOp(args *fetchAndOpArgs) bool {
	origin, result := args.OriginAddr, args.ResultAddr
	size := handle.SummedSize(args.Datatype)
	if size == 0 || args.Op != handle.MPI_SUM {
		return isAddress(result) && accumulate(origin, result, 1, args.Datatype, args.TargetRank, args.TargetDisp, args.Op, args.Win)
	}
	// Fetch-and-add of an integer needs neither the handle tables nor masked traps, which would double its time.
	w := handle.Window(args.Win)
	if w == nil || !isAddress(origin) || !isAddress(result) {
		return false
	}
	if size == 8 && w.TryFetchAndAddWord(args.TargetRank, args.TargetDisp, origin, result) {
		return true
	}
	u := rmaop.Update{Code: rmaop.AddInteger, Size: size, Data: origin, Result: result}
	return !overlap(origin, result, size) && w.TryAtomic(args.TargetRank, args.TargetDisp, &u)
}

func mpiCompareAndSwap(args *compareAndSwapArgs) bool {
	origin, compare, result := args.OriginAddr, args.CompareAddr, args.ResultAddr
	w, t := handle.Window(args.Win), plainType(args.Datatype)
	if w == nil || t == nil || !rmaop.CanCompare(t) || !isAddress(origin) || !isAddress(compare) || !isAddress(result) ||
		overlap(origin, result, t.Size()) || overlap(compare, result, t.Size()) {
		return false
	}
	u := rmaop.Update{Code: rmaop.CompareAndSwap, Size: t.Size(), Data: origin, Compare: compare, Result: result}
	return w.TryAtomic(args.TargetRank, args.TargetDisp, &u)
}

func mpiWinFlush(args *winFlushArgs) bool {
	w := handle.Window(args.Win)
	return w != nil && w.TryFlush(args.Rank)
}

func mpiWinFlushLocal(args *winFlushLocalArgs) bool {
	w := handle.Window(args.Win)
	return w != nil && w.TryFlush(args.Rank)
}

func mpiWinFlushAll(args *winFlushAllArgs) bool {
	w := handle.Window(args.Win)
	return w != nil && w.TryFlushAll()
}

func mpiWinFlushLocalAll(args *winFlushLocalAllArgs) bool {
	return mpiWinFlushAll((*winFlushAllArgs)(args))
}

func mpiWinSync(args *winSyncArgs) bool {
	w := handle.Window(args.Win)
	return w != nil && w.TrySync()
}

func mpiWinLock(args *winLockArgs) bool {
	w := handle.Window(args.Win)
	switch {
	case w == nil, args.LockType != handle.MPI_LOCK_EXCLUSIVE && args.LockType != handle.MPI_LOCK_SHARED:
		return false
	case args.Assert != 0:
		return args.Assert == handle.MPI_MODE_NOCHECK && w.TryLock(args.Rank, window.NoCheck)
	case args.LockType == handle.MPI_LOCK_EXCLUSIVE:
		return w.TryLock(args.Rank, window.Exclusive)
	}
	return w.TryLock(args.Rank, window.Shared)
}

func mpiWinUnlock(args *winUnlockArgs) bool {
	w := handle.Window(args.Win)
	return w != nil && w.TryUnlock(args.Rank)
}
