package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// plainBytes returns the size of a buffer, if it has the target's count and datatype,
// and that is predefined and has no gaps. Otherwise it returns 0.
func plainBytes(addr uintptr, count int, t *handle.Datatype, targetCount int, targetType *handle.Datatype) int {
	if !isAddress(addr) || !isSmall(count) || count != targetCount || t != targetType {
		return 0
	}
	return count * int(t.PlainSize)
}

// overlap reports whether the n bytes at a overlap those at b.
func overlap(a, b uintptr, n int) bool { return a-b+uintptr(n-1) < uintptr(2*n-1) }

func (c *Call) Put(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype, w *window.State) error {
	n := plainBytes(origin, count, t, targetCount, targetType)
	return made(n == 8 && w.TryPutWord(rank, disp, origin) || n > 0 && w.TryCopy(true, rank, disp, origin, n))
}

func (c *Call) Get(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype, w *window.State) error {
	n := plainBytes(origin, count, t, targetCount, targetType)
	return made(n > 0 && w.TryCopy(false, rank, disp, origin, n))
}

func (c *Call) Accumulate(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype,
	op *handle.Op, w *window.State) error {
	return made(plainBytes(origin, count, t, targetCount, targetType) > 0 && accumulate(origin, 0, count, t, rank, disp, op, w))
}

func (c *Call) GetAccumulate(origin uintptr, count int, t *handle.Datatype, result uintptr, resultCount int, resultType *handle.Datatype,
	rank, disp, targetCount int, targetType *handle.Datatype, op *handle.Op, w *window.State) error {
	return made(plainBytes(result, resultCount, resultType, targetCount, targetType) > 0 &&
		(op.Predefined == reduce.NoOp || count == targetCount && t == targetType) &&
		accumulate(origin, result, targetCount, targetType, rank, disp, op, w))
}

// accumulate makes an MPI_Accumulate of count > 0 elements, or an MPI_Get_accumulate if result is not 0.
func accumulate(origin, result uintptr, count int, t *handle.Datatype, rank, disp int, op *handle.Op, w *window.State) bool {
	if t.PlainSize == 0 {
		return false
	}
	size := count * t.Size()
	code, kernel, defined := rmaop.ForOp(op.Predefined, t.Type, size)
	if !defined || code == rmaop.NoOp && result == 0 || code != rmaop.NoOp && (!isAddress(origin) || overlap(origin, result, size)) {
		return false
	}
	u := rmaop.Update{Code: code, Kernel: kernel, Size: size, Data: origin, Result: result}
	mode := cpu.MaskTraps() // the front leaves traps on for these calls, to keep a sum of integers fast
	done := w.TryAtomic(rank, disp, &u)
	cpu.RestoreTraps(mode)
	return done
}

func (c *Call) FetchAndOp(origin, result uintptr, t *handle.Datatype, rank, disp int, op *handle.Op, w *window.State) error {
	if !t.Summed || op.Predefined != reduce.Sum {
		return made(isAddress(result) && accumulate(origin, result, 1, t, rank, disp, op, w))
	}
	// Fetch-and-add of an integer needs no masked traps, which would double its time.
	size := int(t.PlainSize)
	if !isAddress(origin) || !isAddress(result) {
		return gocall.ErrDirect
	}
	if size == 8 && w.TryFetchAndAddWord(rank, disp, origin, result) {
		return nil
	}
	u := rmaop.Update{Code: rmaop.AddInteger, Size: size, Data: origin, Result: result}
	return made(!overlap(origin, result, size) && w.TryAtomic(rank, disp, &u))
}

func (c *Call) CompareAndSwap(origin, compare, result uintptr, t *handle.Datatype, rank, disp int, w *window.State) error {
	if t.PlainSize == 0 || !rmaop.CanCompare(t.Type) || !isAddress(origin) || !isAddress(compare) || !isAddress(result) ||
		overlap(origin, result, t.Size()) || overlap(compare, result, t.Size()) {
		return gocall.ErrDirect
	}
	u := rmaop.Update{Code: rmaop.CompareAndSwap, Size: t.Size(), Data: origin, Compare: compare, Result: result}
	return made(w.TryAtomic(rank, disp, &u))
}

func (c *Call) WinFlush(rank int, w *window.State) error { return made(w.TryFlush(rank)) }

func (c *Call) WinFlushLocal(rank int, w *window.State) error { return made(w.TryFlush(rank)) }

func (c *Call) WinFlushAll(w *window.State) error { return made(w.TryFlushAll()) }

func (c *Call) WinFlushLocalAll(w *window.State) error { return made(w.TryFlushAll()) }

func (c *Call) WinSync(w *window.State) error { return made(w.TrySync()) }

func (c *Call) WinLock(lockType, rank, assert int, w *window.State) error {
	switch {
	case lockType != handle.MPI_LOCK_EXCLUSIVE && lockType != handle.MPI_LOCK_SHARED:
		return gocall.ErrDirect
	case assert != 0:
		return made(assert == handle.MPI_MODE_NOCHECK && w.TryLock(rank, window.NoCheck))
	case lockType == handle.MPI_LOCK_EXCLUSIVE:
		return made(w.TryLock(rank, window.Exclusive))
	}
	return made(w.TryLock(rank, window.Shared))
}

func (c *Call) WinUnlock(rank int, w *window.State) error { return made(w.TryUnlock(rank)) }
