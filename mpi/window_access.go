package mpi

import (
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rma"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// The operators that only windows take, on elements of one basic type.
var (
	Replace = predefined(reduce.Replace, "Replace") // the result is the new value
	NoOp    = predefined(reduce.NoOp, "NoOp")       // it is the old one, so that FetchAndOp only reads
)

// Put copies buf to a rank's part, from element at on. The caller must not change buf until the access is complete.
//
//go:noinline
func (w *Window[T]) Put(buf []T, rank, at int) error {
	return w.inner().access("Put", bufferOf(buf), Op{}, rma.Access{Kind: rma.Put, Rank: rank, Disp: at, Caller: cpu.Caller()})
}

// Get fills buf from a rank's part, from element at on. The caller must not touch buf until the access is complete.
//
//go:noinline
func (w *Window[T]) Get(buf []T, rank, at int) error {
	return w.inner().access("Get", bufferOf(buf), Op{}, rma.Access{Kind: rma.Get, Rank: rank, Disp: at, Caller: cpu.Caller()})
}

// Accumulate is Put, but combines each element with what is there, by a predefined operator. That is atomic
// for each element against all other calls of Accumulate, FetchAndOp and CompareAndSwap. One rank's take effect in order.
//
//go:noinline
func (w *Window[T]) Accumulate(buf []T, rank, at int, op Op) error {
	return w.inner().access("Accumulate", bufferOf(buf), op, rma.Access{Kind: rma.Accumulate, Rank: rank, Disp: at, Caller: cpu.Caller()})
}

// FetchAndOp is Accumulate for one value, and returns what was there before. It is complete when it returns.
//
//go:noinline
func (w *Window[T]) FetchAndOp(value T, rank, at int, op Op) (T, error) {
	cells := []T{value, *new(T)}
	err := w.inner().access("FetchAndOp", bufferOf(cells), op, rma.Access{Kind: rma.GetAccumulate, Rank: rank, Disp: at, Caller: cpu.Caller()})
	return cells[1], err
}

// CompareAndSwap replaces an integer or a bool with value if it equals old, and
// returns what was there before. It is complete when it returns.
//
//go:noinline
func (w *Window[T]) CompareAndSwap(old, value T, rank, at int) (T, error) {
	cells := []T{value, *new(T), old}
	err := w.inner().access("CompareAndSwap", bufferOf(cells), Op{}, rma.Access{Kind: rma.CompareAndSwap, Rank: rank, Disp: at, Caller: cpu.Caller()})
	return cells[1], err
}

// access fills in a's buffers and issues it. For the calls on one value, b holds the value, the result and the value to compare with.
func (w *window) access(call string, b buffer, op Op, a rma.Access) error {
	return w.run(call, a.Caller, func() (err error) {
		all := b.region()
		switch a.Kind {
		case rma.Put, rma.Get: // with their padding, elements are one run
			all.Count, all.Type = len(b.bytes()), datatype.Byte
			a.Origin, a.Result = all, all
		case rma.Accumulate:
			a.Origin = all
		default:
			all.Count = 1
			a.Origin, a.Result = all, all
			a.Result.Addr, a.Compare = b.at(1), b.at(2)
			a.Blocking = true
		}
		if a.Kind == rma.Accumulate || a.Kind == rma.GetAccumulate {
			if op.operator == nil {
				return fault.New(fault.Op, "the operator is the zero Op, or a nil function")
			}
			a.Op = op.operator.core
		}
		a.Count, a.Type = all.Count, all.Type
		a.KeepAlive = b.data
		_, err = w.rma.Issue(&a)
		return err
	})
}
