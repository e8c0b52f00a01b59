package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
	"github.com/tutti-mpi/tutti/internal/rt/window"
)

// issue makes an RMA call, and returns its request if it has one.
func (c *Call) issue(w *handle.Win, a *window.Access) (handle.Handle, error) {
	if handle.Sections.Load() > 0 {
		return 0, gocall.ErrDirect
	}
	r, err := w.Issue(a)
	if r == nil {
		return 0, err
	}
	return handle.OfRequest(r.ID()), nil
}

func withoutRequest(_ handle.Handle, err error) error { return err }

// plainBytes returns the size of a buffer, if it has the target's count and datatype, and that is predefined and has no gaps. Otherwise it returns 0.
func plainBytes(addr uintptr, count int, t *handle.Datatype, targetCount int, targetType *handle.Datatype) int {
	if !isAddress(addr) || !isSmall(count) || count != targetCount || t != targetType {
		return 0
	}
	return count * int(t.PlainSize)
}

// tryAccumulate is the shortcut for n such bytes. It fetches them unless result is 0.
func tryAccumulate(origin, result uintptr, n int, t *handle.Datatype, rank, disp int, op *handle.Op, w *handle.Win) bool {
	if n == 0 || op.Predefined == 0 || w.Flavor != window.Allocated && w.Flavor != window.Shared {
		return false
	}
	code, kernel, defined := rmaop.ForOp(op.Predefined, t.Type, n)
	return defined && (code != rmaop.NoOp || result != 0) && w.TryUpdate(rank, disp, &rmaop.Update{Code: code, Kernel: kernel, Size: n, Data: origin, Result: result})
}

func (c *Call) Put(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype, w *handle.Win) error {
	if n := plainBytes(origin, count, t, targetCount, targetType); n > 0 && w.TryCopy(true, rank, disp, origin, n) {
		return nil
	}
	return withoutRequest(c.issue(w, &window.Access{
		Kind: window.Put, Origin: region(origin, count, t), Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	}))
}

func (c *Call) Rput(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype,
	w *handle.Win) (handle.Handle, error) {
	if n := plainBytes(origin, count, t, targetCount, targetType); n > 0 && w.SkipPoll() && w.TryCopy(true, rank, disp, origin, n) {
		return handle.OfRequest(engine.AlwaysComplete), nil
	}
	return c.issue(w, &window.Access{
		Kind: window.Put, Origin: region(origin, count, t), WantRequest: true,
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	})
}

func (c *Call) Get(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype, w *handle.Win) error {
	if n := plainBytes(origin, count, t, targetCount, targetType); n > 0 && w.TryCopy(false, rank, disp, origin, n) {
		return nil
	}
	return withoutRequest(c.issue(w, &window.Access{
		Kind: window.Get, Result: region(origin, count, t), Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	}))
}

func (c *Call) Rget(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype,
	w *handle.Win) (handle.Handle, error) {
	if n := plainBytes(origin, count, t, targetCount, targetType); n > 0 && w.SkipPoll() && w.TryCopy(false, rank, disp, origin, n) {
		return handle.OfRequest(engine.AlwaysComplete), nil
	}
	return c.issue(w, &window.Access{
		Kind: window.Get, Result: region(origin, count, t), WantRequest: true,
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	})
}

func (c *Call) Accumulate(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype,
	op *handle.Op, w *handle.Win) error {
	if tryAccumulate(origin, 0, plainBytes(origin, count, t, targetCount, targetType), t, rank, disp, op, w) {
		return nil
	}
	return withoutRequest(c.issue(w, &window.Access{
		Kind: window.Accumulate, Origin: region(origin, count, t), Op: op.Predefined,
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	}))
}

func (c *Call) Raccumulate(origin uintptr, count int, t *handle.Datatype, rank, disp, targetCount int, targetType *handle.Datatype,
	op *handle.Op, w *handle.Win) (handle.Handle, error) {
	return c.issue(w, &window.Access{
		Kind: window.Accumulate, Origin: region(origin, count, t), Op: op.Predefined, WantRequest: true,
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	})
}

func (c *Call) GetAccumulate(origin uintptr, count int, t *handle.Datatype, result uintptr, resultCount int, resultType *handle.Datatype,
	rank, disp, targetCount int, targetType *handle.Datatype, op *handle.Op, w *handle.Win) error {
	n := plainBytes(result, resultCount, resultType, targetCount, targetType)
	if (op.Predefined == reduce.NoOp || plainBytes(origin, count, t, targetCount, targetType) == n) && tryAccumulate(origin, result, n, targetType, rank, disp, op, w) {
		return nil
	}
	return withoutRequest(c.issue(w, &window.Access{
		Kind: window.GetAccumulate, Origin: region(origin, count, t), Result: region(result, resultCount, resultType), Op: op.Predefined,
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	}))
}

func (c *Call) RgetAccumulate(origin uintptr, count int, t *handle.Datatype, result uintptr, resultCount int, resultType *handle.Datatype,
	rank, disp, targetCount int, targetType *handle.Datatype, op *handle.Op, w *handle.Win) (handle.Handle, error) {
	return c.issue(w, &window.Access{
		Kind: window.GetAccumulate, Origin: region(origin, count, t), Result: region(result, resultCount, resultType), Op: op.Predefined, WantRequest: true,
		Rank: rank, Disp: disp, Count: targetCount, Type: targetType.Type, Call: c.Call(),
	})
}

func (c *Call) FetchAndOp(origin, result uintptr, t *handle.Datatype, rank, disp int, op *handle.Op, w *handle.Win) error {
	if t.Summed && t.PlainSize == 8 && op.Predefined == reduce.Sum && isAddress(origin) && isAddress(result) && w.TryFetchAndAddWord(rank, disp, origin, result) {
		return nil
	}
	if err := window.CheckOneElement(t.Type); err != nil {
		return err
	}
	return c.GetAccumulate(origin, 1, t, result, 1, t, rank, disp, 1, t, op, w)
}

func (c *Call) CompareAndSwap(origin, compare, result uintptr, t *handle.Datatype, rank, disp int, w *handle.Win) error {
	u := rmaop.Update{Code: rmaop.CompareAndSwap, Size: int(t.PlainSize), Data: origin, Compare: compare, Result: result}
	if u.Size > 0 && rmaop.CanCompare(t.Type) && isAddress(origin) && isAddress(compare) && isAddress(result) && w.TryUpdate(rank, disp, &u) {
		return nil
	}
	return withoutRequest(c.issue(w, &window.Access{
		Kind: window.CompareAndSwap, Origin: region(origin, 1, t), Result: region(result, 1, t), Compare: compare,
		Rank: rank, Disp: disp, Count: 1, Type: t.Type, Call: c.Call(),
	}))
}
