package bind

import (
	"math"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
)

func (c *call) OpCreate(function uintptr, commutes bool) (*handle.Op, error) {
	return &handle.Op{Function: function, Form: c.Form, Commutes: commutes}, nil
}

func (c *call) OpFree(op *handle.Op) error {
	if op.Predefined != 0 {
		return fault.New(fault.Op, "%v is a predefined operation, which cannot be freed", op.Predefined)
	}
	return nil
}

// operator returns op for the core. A user's function is passed the handle of t.
func (c *call) operator(op *handle.Op, t *handle.Datatype) core.Op {
	if op.Predefined != 0 {
		return core.Op{Predefined: op.Predefined}
	}
	args := &onHeap([]program.OperatorArgs{{}})[0]
	return core.UserOp(func(in, inout uintptr, count int) {
		h := t.Handle
		if handle.Datatypes.Lookup(h) != t { // the program has freed it meanwhile
			h = handle.Datatypes.Add(handle.MPI_DATATYPE_NULL, t)
			defer handle.Datatypes.Remove(h)
		}
		for done := 0; done < count; done += math.MaxInt32 {
			offset := uintptr(done * t.Extent())
			*args = program.OperatorArgs{Count: min(count-done, math.MaxInt32), Datatype: h}
			program.CallOperator(op, in+offset, inout+offset, args)
		}
	})
}

func (c *call) ReduceLocal(in, inout uintptr, count int, t *handle.Datatype, op *handle.Op) error {
	declareBuffer(program.Read, region(in, count, t))
	declareBuffer(program.Write, region(inout, count, t))
	return core.ReduceLocal(in, region(inout, count, t), c.operator(op, t))
}
