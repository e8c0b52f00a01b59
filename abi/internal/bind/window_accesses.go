package bind

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rma"
	"github.com/tutti-mpi/tutti/internal/rt/group"
)

// access issues an RMA call. Its request, if it has one, is left in c.started.
func (c *call) access(w *handle.Win, a rma.Access) error {
	a.WantRequest = c.form == immediate
	a.Caller = c.Caller
	// Without a request, the copy of a Fortran section lasts only for the call.
	a.Blocking = !a.WantRequest && (isSection(a.Origin.Addr) || isSection(a.Result.Addr))
	if program.HasMemoryChecker() {
		declareAccess(&a)
	}
	q, err := w.Issue(&a)
	if !q.Null() {
		c.started = handle.OfRequest(q.ID())
	}
	return err
}

func isSection(addr uintptr) bool {
	_, found := sections.Load(addr)
	return found
}

func (c *call) Put(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype, w *handle.Win) error {
	return c.access(w, rma.Access{Kind: rma.Put, Origin: region(origin, count, t), Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type})
}

func (c *call) Get(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype, w *handle.Win) error {
	return c.access(w, rma.Access{Kind: rma.Get, Result: region(origin, count, t), Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type})
}

func (c *call) Accumulate(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype,
	op *handle.Op, w *handle.Win) error {
	return c.access(w, rma.Access{
		Kind: rma.Accumulate, Origin: region(origin, count, t), Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Op: op.For(targetType),
	})
}

func (c *call) GetAccumulate(origin uintptr, count int, t *handle.Datatype, result uintptr, resultCount int, resultType *handle.Datatype,
	rank, disp, targetCount int, targetType *handle.Datatype, op *handle.Op, w *handle.Win) error {
	return c.access(w, rma.Access{
		Kind: rma.GetAccumulate, Origin: region(origin, count, t), Result: region(result, resultCount, resultType),
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Op: op.For(targetType),
	})
}

func (c *call) FetchAndOp(origin, result uintptr, t *handle.Datatype, rank, disp int, op *handle.Op, w *handle.Win) error {
	if t.Basic() == nil || t.Basic().Size() != t.Size() {
		return fault.New(fault.Type, "datatype is a derived one, and must be predefined")
	}
	return c.GetAccumulate(origin, 1, t, result, 1, t, rank, disp, 1, t, op, w)
}

func (c *call) CompareAndSwap(origin, compare, result uintptr, t *handle.Datatype, rank, disp int, w *handle.Win) error {
	one := func(addr uintptr) core.Region { return region(addr, 1, t) }
	return c.access(w, rma.Access{
		Kind: rma.CompareAndSwap, Origin: one(origin), Result: one(result), Compare: compare, Rank: rank, Disp: disp, Count: 1, Type: t.Type,
	})
}

func (c *call) WinFence(assert int, w *handle.Win) error {
	return w.Fence(rma.Assertion(assert), c.Caller)
}

func (c *call) WinPost(g *group.Group, assert int, w *handle.Win) error {
	return w.Post(g, rma.Assertion(assert), c.Caller)
}

func (c *call) WinStart(g *group.Group, assert int, w *handle.Win) error {
	return w.Start(g, rma.Assertion(assert), c.Caller)
}

func (c *call) WinComplete(w *handle.Win) error     { return w.Complete(c.Caller) }
func (c *call) WinTest(w *handle.Win) (bool, error) { return w.Wait(false) }

func (c *call) WinWait(w *handle.Win) error {
	_, err := w.Wait(true)
	return err
}

func (c *call) WinLock(lockType, rank, assert int, w *handle.Win) error {
	if lockType != handle.MPI_LOCK_EXCLUSIVE && lockType != handle.MPI_LOCK_SHARED {
		return fault.New(fault.LockType, "lock_type is neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED")
	}
	return w.Lock(rank, lockType == handle.MPI_LOCK_EXCLUSIVE, rma.Assertion(assert), c.Caller)
}

func (c *call) WinLockAll(assert int, w *handle.Win) error {
	return w.LockAll(rma.Assertion(assert), c.Caller)
}

func (c *call) WinUnlock(rank int, w *handle.Win) error     { return w.Unlock(rank, c.Caller) }
func (c *call) WinUnlockAll(w *handle.Win) error            { return w.UnlockAll(c.Caller) }
func (c *call) WinFlush(rank int, w *handle.Win) error      { return w.Flush(rank, true, c.Caller) }
func (c *call) WinFlushAll(w *handle.Win) error             { return w.FlushAll(true, c.Caller) }
func (c *call) WinFlushLocal(rank int, w *handle.Win) error { return w.Flush(rank, false, c.Caller) }
func (c *call) WinFlushLocalAll(w *handle.Win) error        { return w.FlushAll(false, c.Caller) }
func (c *call) WinSync(w *handle.Win) error                 { return w.Sync() }
