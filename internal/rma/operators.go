package rma

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
	"github.com/tutti-mpi/tutti/internal/rt/rmaop"
)

func (x *transfer) describeOperator() error {
	op, basic := x.Op.Predefined, x.Type.Basic()
	switch {
	case x.Op.User != nil:
		return fault.New(fault.Op, "a window takes only the predefined operations")
	case op == reduce.NoOp && x.Kind == Accumulate:
		return fault.New(fault.Op, "%v is only for the calls that fetch", op)
	case x.size() == 0:
		return nil
	case basic == nil:
		return fault.New(fault.Type, "the target's datatype is made of several predefined ones, and may have only one")
	}
	if err := alike("origin", x.Origin, x.origin.Size(), basic); err != nil {
		return err
	}
	if err := alike("result", x.Result, x.fetched, basic); err != nil {
		return err
	}
	x.unit = basic.Size()
	if op == reduce.Replace || op == reduce.NoOp {
		return nil
	}
	x.head.Code, x.head.Kernel = rmaop.Combine, reduce.For(op, basic)
	if x.head.Kernel == 0 {
		return fault.New(fault.Op, "%v is not defined on %s", op, basic.Name())
	}
	return nil
}

// alike checks that a buffer, if any of its bytes are used, holds what the target does. Two names for one type are let pass.
func alike(name string, r core.Region, used int, basic *datatype.Type) error {
	if used == 0 {
		return nil
	}
	switch own := r.Type.Basic(); {
	case own == nil:
		return fault.New(fault.Type, "the %s's datatype is made of several predefined ones, and the target's of %s", name, basic.Name())
	case own.Kind() != basic.Kind() || own.Size() != basic.Size():
		return fault.New(fault.Type, "the %s's datatype is made of %s, and the target's of %s", name, own.Name(), basic.Name())
	}
	return nil
}

// Swappable reports whether CompareAndSwap is defined on a type. It keeps to the engine's dialect.
func Swappable(t *datatype.Type) bool {
	const classes = 1<<datatype.ClassCInteger | 1<<datatype.ClassFortranInteger | 1<<datatype.ClassMultiLanguage |
		1<<datatype.ClassLogical | 1<<datatype.ClassByte
	return uint(classes)>>t.Class()&1 != 0 && t.Predefined()
}

func (x *transfer) describeSwap() error {
	switch {
	case !Swappable(x.Type):
		name := x.Type.Name()
		if name == "" {
			name = "a derived datatype"
		}
		return fault.New(fault.Type, "it is %s, and only predefined integers, logicals and bytes can be compared and swapped", name)
	case x.Compare == 0:
		return fault.New(fault.Buffer, "the compare buffer is null")
	}
	x.head.Code, x.unit = rmaop.Swap, x.Type.Size()
	return nil
}
