package bind

import (
	"runtime"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/abi/internal/program"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
)

func (c *call) OpCreate(function uintptr, commutes bool) (*handle.Op, error) {
	return &handle.Op{C: engine.COperator{Function: function, Adapter: program.Front.Adapt, Large: uint32(c.Form)}, Commutes: commutes}, nil
}

func (c *call) OpFree(op *handle.Op) error {
	if op.Predefined != 0 {
		return fault.New(fault.Op, "%v is a predefined operation, which cannot be freed", op.Predefined)
	}
	return nil
}

func (c *call) ReduceLocal(in, inout uintptr, count int, t *handle.Datatype, op *handle.Op) error {
	declareBuffer(program.Read, region(in, count, t))
	declareBuffer(program.Write, region(inout, count, t))
	var operator engine.Op
	op.Describe(&operator, t)
	args := onHeap(make([]engine.OperatorArgs, 1))
	defer runtime.KeepAlive(args)
	return engine.ReduceLocal(in, region(inout, count, t), &operator, &args[0])
}
