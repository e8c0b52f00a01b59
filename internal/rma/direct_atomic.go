package rma

import (
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

// The shortcuts for atomic accesses, under the same rules as those in direct.go.

func (t *target) guard() *rmaop.Mutex { return &t.part.Control.Ptr().Mutex }

// guarded is find, but has also taken the target's guard. Of a part that is not mapped it takes only a few bytes.
func (w *Window) guarded(rank, disp, n int) (*target, uintptr) {
	t, addr := w.find(rank, disp, n)
	if t == nil || n > rmaop.MostBytes || t.route != mapped && (t.near == nil || n > engine.ErrandLimit) || !t.guard().Try() {
		return nil, 0
	}
	return t, addr
}

func overlap(a, b uintptr, n int) bool { return a-b+uintptr(n-1) < uintptr(2*n-1) }

// AccumulateAtOnce is the shortcut for an Accumulate of a predefined type, or with a result for a GetAccumulate.
func (w *Window) AccumulateAtOnce(rank, disp int, origin, result uintptr, count int, element *datatype.Type, op reduce.Op) bool {
	kernel, n := reduce.For(op, element), count*element.Size()
	if op == reduce.NoOp {
		if result == 0 {
			return false
		}
	} else if kernel == 0 && op != reduce.Replace || origin == 0 || overlap(origin, result, n) {
		return false
	}
	t, addr := w.guarded(rank, disp, n)
	if t == nil {
		return false
	}
	made, sent := result == 0 || t.read(result, addr, n), n
	switch {
	case !made, op == reduce.NoOp:
		sent = 0
	case op == reduce.Replace:
		made = t.write(addr, origin, n)
	case t.route == mapped:
		kernel.Apply(addr, addr, origin, count)
	default:
		spare, old := raw.Addr(&t.near.spare), result
		if old == 0 {
			old, made = spare, t.read(spare, addr, n)
		}
		if made {
			kernel.Apply(spare, old, origin, count)
			made = t.write(addr, spare, n)
		}
	}
	t.guard().Unlock()
	return made && w.noted(rank, n, sent)
}

// AddWordAtOnce is a shorter cut for the commonest GetAccumulate: a sum of one integer of 8 bytes, that nobody else is at.
func (w *Window) AddWordAtOnce(rank, disp int, origin, result uintptr) bool {
	if uint(rank) >= uint(len(w.targets)) {
		return false
	}
	t := &w.targets[rank]
	addr := w.word(t, disp)
	if addr == 0 || !t.guard().TryOnce() {
		return false
	}
	old := *raw.At[uint64](addr)
	*raw.At[uint64](addr) = old + *raw.At[uint64](origin)
	*raw.At[uint64](result), w.ordered = old, true
	t.guard().Unlock()
	return true
}

// AddAtOnce is that for any such sum, of 1, 2, 4 or 8 bytes.
func (w *Window) AddAtOnce(rank, disp int, origin, result uintptr, n int) bool {
	t, addr := w.find(rank, disp, n)
	if t == nil || t.route != mapped && t.near == nil || !t.guard().Try() {
		return false
	}
	made := true
	if t.route == mapped {
		rmaop.Add(addr, origin, result, n)
	} else {
		made = t.near.asker.Ask(engine.FetchAndAdd, addr, origin, result, n)
	}
	t.guard().Unlock()
	w.ordered = true
	return made && w.noted(rank, n, n)
}

// SwapAtOnce is the shortcut for a CompareAndSwap.
func (w *Window) SwapAtOnce(rank, disp int, origin, compare, result uintptr, element *datatype.Type) bool {
	n := element.Size()
	if !Swappable(element) || overlap(origin, result, n) || overlap(compare, result, n) {
		return false
	}
	t, addr := w.guarded(rank, disp, n)
	if t == nil {
		return false
	}
	made := t.read(result, addr, n) && (!rmaop.Equal(result, compare, n) || t.write(addr, origin, n))
	t.guard().Unlock()
	return made && w.noted(rank, n, n)
}
