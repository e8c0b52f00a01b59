package mpi

import (
	"reflect"
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Op is the operator of a reduction, which combines slices element by element.
// Operands are combined in rank order, in a tree that depends only on the
// communicator, so a result is the same to the bit on every run.
type Op struct{ operator *operator }

type operator struct {
	core    core.Op
	name    string
	element *element // of a Go function
}

// The predefined operators. Integers wrap around. Min, Max, MinLoc and MaxLoc choose a NaN over any number.
var (
	Sum  = predefined(reduce.Sum, "Sum")   // of integers, floats and complex numbers
	Prod = predefined(reduce.Prod, "Prod") // of the same
	Min  = predefined(reduce.Min, "Min")   // of integers and floats
	Max  = predefined(reduce.Max, "Max")   // of the same

	And = predefined(reduce.Land, "And") // of bools, and of integers taken as true unless 0
	Or  = predefined(reduce.Lor, "Or")   // of the same
	Xor = predefined(reduce.Lxor, "Xor") // of the same

	BitAnd = predefined(reduce.Band, "BitAnd") // of integers
	BitOr  = predefined(reduce.Bor, "BitOr")   // of the same
	BitXor = predefined(reduce.Bxor, "BitXor") // of the same

	MinLoc = predefined(reduce.Minloc, "MinLoc") // of Loc: the least Value, with the least Index that it has
	MaxLoc = predefined(reduce.Maxloc, "MaxLoc") // of Loc: the greatest Value, with the least Index that it has
)

func predefined(op reduce.Op, name string) Op {
	return Op{&operator{core: core.Op{Predefined: op}, name: name}}
}

// OpFunc returns the operator that combines elements with f, which must be
// associative but need not be commutative: a comes from lower ranks than b. It may
// run on any of the rank's goroutines that is in a call of this package.
func OpFunc[T any](f func(a, b T) T) Op {
	if f == nil {
		return Op{}
	}
	return Op{&operator{element: elementOf[T](), core: core.UserOp(func(in, inout uintptr, count int) {
		left, right := unsafe.Slice(raw.At[T](in), count), unsafe.Slice(raw.At[T](inout), count)
		for i := range right {
			right[i] = f(left[i], right[i])
		}
	})}}
}

// forElement returns the core's form of the operator, or an error if it is not defined on e.
func (op Op) forElement(e *element) (core.Op, error) {
	switch {
	case op.operator == nil:
		return core.Op{}, fault.New(fault.Op, "the operator is the zero Op, or a nil function")
	case op.operator.element != nil && op.operator.element != e:
		return core.Op{}, fault.New(fault.Op, "the operator combines %s, and the slices hold %s", op.operator.element.name, e.name)
	case op == Replace || op == NoOp:
		return core.Op{}, fault.New(fault.Op, "mpi.%s is only for windows", op.operator.name)
	case op.operator.element == nil && reduce.For(op.operator.core.Predefined, e.datatype) == 0:
		return core.Op{}, fault.New(fault.Op, "mpi.%s is not defined on %s; mpi.OpFunc makes an operator of a function", op.operator.name, e.name)
	}
	return op.operator.core, nil
}

// Loc is a value and where it was found, for [MinLoc] and [MaxLoc]. It matches
// C's pair types, such as MPI_DOUBLE_INT for a Loc[float64].
type Loc[V int | int16 | int32 | int64 | float32 | float64] struct {
	Value V
	Index int32
}

// locDatatype returns the datatype of a Loc, or nil for any other type.
func locDatatype(t reflect.Type) *datatype.Type {
	switch t {
	case reflect.TypeFor[Loc[int16]]():
		return datatype.ShortInt
	case reflect.TypeFor[Loc[int32]]():
		return datatype.TwoInt
	case reflect.TypeFor[Loc[int64]](), reflect.TypeFor[Loc[int]]():
		return datatype.LongInt
	case reflect.TypeFor[Loc[float32]]():
		return datatype.FloatInt
	case reflect.TypeFor[Loc[float64]]():
		return datatype.DoubleInt
	}
	return nil
}
