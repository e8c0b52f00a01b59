package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Each collective is first tried as an inline collective, and then with a plan that an earlier call has cached.

// tryInline runs a collective of a few elements, of a datatype of this size that has no gaps, on bare addresses.
// If started is false, nothing has changed.
//
//tutti:inline
func (c *Call) tryInline(comm *handle.Comm, call *engine.InlineCall, size int32) (started bool, err error) {
	if size == 0 || !isSmall(call.Count) {
		return false, nil
	}
	call.Item = call.Count * int(size)
	call.Caller = c.Caller
	e := lock()
	r, started := e.StartInline(&comm.Comm.Comm, call)
	if r != nil {
		err = c.block(e, r, nil)
	}
	return started, unlock(e, err)
}

// tryInlineMove is tryInline for a collective that does not reduce. A datatype is nil where it is not significant.
//
//tutti:inline
func (c *Call) tryInlineMove(kind plan.Kind, comm *handle.Comm, root int, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype) (started bool, err error) {
	count, t := sendcount, sendtype
	if t == nil {
		count, t = recvcount, recvtype
	}
	if t == nil || recvtype != nil && (recvtype != t || recvcount != count) || kind == plan.Scatter && sendbuf == buffer.InPlace {
		return false, nil
	}
	return c.tryInline(comm, &engine.InlineCall{Kind: kind, Root: root, Send: sendbuf, Recv: recvbuf, Count: count}, t.PlainSize)
}

// tryInlineReduction is tryInline for a reduction.
//
//tutti:inline
func (c *Call) tryInlineReduction(kind plan.Kind, comm *handle.Comm, root int, sendbuf, recvbuf uintptr, count int, t *handle.Datatype,
	op *handle.Op) (started bool, err error) {
	if t == nil {
		return false, nil
	}
	call, size := engine.InlineCall{Kind: kind, Root: root, Send: sendbuf, Recv: recvbuf, Count: count}, t.PlainSize
	var inC engine.Reduction
	if op.Predefined != 0 {
		call.Kernel = reduce.For(op.Predefined, t.Type)
	} else if comm.InlineElements(t.Type) {
		inC.Element = raw.RefTo(t.Type)
		op.DescribeC(&inC.C, t)
		call.InC, size = &inC, int32(t.Size())
	}
	if call.Kernel == 0 && call.InC == nil {
		return false, nil
	}
	return c.tryInline(comm, &call, size)
}

// collective makes any collective call. request is nil if it blocks.
func (c *Call) collective(comm *handle.Comm, a *engine.Arguments, request *handle.Handle, persistent bool) error {
	var call engine.Collective
	call.Nonblocking = request != nil
	if err := comm.Describe(a, &call); err != nil {
		return err
	}
	e := lock()
	cached := comm.CachedPlan(&call)
	switch {
	case cached == nil:
		return unlock(e, gocall.ErrDirect)
	case request == nil:
		return unlock(e, c.block(e, e.StartCollective(&comm.Comm.Comm, cached, a, &call), nil))
	}
	r := e.PrepareCollective(&comm.Comm.Comm, cached, a, &call, persistent)
	if !persistent {
		e.Start(r)
	}
	*request = handle.OfRequest(r.ID())
	return unlock(e, nil)
}

// collectiveW does the same with an array of datatypes' handles for each side.
func (c *Call) collectiveW(comm *handle.Comm, a *engine.Arguments, sendTypes, recvTypes buffer.Ints, request *handle.Handle, persistent bool) error {
	n := sendTypes.Len + recvTypes.Len
	e := lock()
	array := e.Alloc(8 * (n + 1))
	e.Unlock()
	types := view[*datatype.Type](c, arg{word: int(array)}, n)
	with := *a // a store to *a would need a write barrier
	with.SendVector.Types, with.RecvVector.Types = types[:sendTypes.Len], types[sendTypes.Len:]
	err := gocall.ErrDirect
	if lookUpTypes(array, sendTypes) && lookUpTypes(array+uintptr(8*sendTypes.Len), recvTypes) {
		err = c.collective(comm, &with, request, persistent)
	}
	e.Lock()
	e.Dealloc(array, 8*(n+1))
	return unlock(e, err)
}

// handleAt returns a handle of an array that the front has passed unconverted.
func handleAt(handles buffer.Ints, i int) handle.Handle {
	if handle.SizeInArrays == 8 {
		return handle.FromPointer(handles.At(i))
	}
	return handle.Handle(handles.At(i))
}

// lookUpTypes fills an array with the datatypes that the handles name, and reports whether each is committed or null.
func lookUpTypes(array uintptr, handles buffer.Ints) bool {
	for i := range handles.Len {
		h, to := handleAt(handles, i), raw.Index[raw.Ref[datatype.Type]](array, i)
		*to = 0
		if t := handle.Datatypes.Lookup(h); t != nil && t.Committed.Load() {
			*to = raw.RefTo(t.Type)
		} else if h != handle.MPI_DATATYPE_NULL {
			return false
		}
	}
	return true
}

func (c *Call) ReduceLocal(in, inout uintptr, count int, t *handle.Datatype, op *handle.Op) error {
	var operator engine.Op
	op.Describe(&operator, t)
	return engine.ReduceLocal(in, region(inout, count, t), &operator, new(engine.OperatorArgs))
}

func (c *Call) ints(a arg, n, size int) buffer.Ints {
	if a.ignored || n == 0 {
		return buffer.Ints{}
	}
	return buffer.IntsAt(c.pointer(a), n, size)
}
