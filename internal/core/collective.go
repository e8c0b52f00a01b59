package core

import (
	"runtime"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Op is a reduction's operator: a user's if User is set, else a predefined one.
// All operators combine in rank order, so none need be commutative.
type Op struct {
	Predefined reduce.Op
	User       *engine.Operator // on the heap: see UserOp
}

// UserOp returns an operator that calls f.
//
//go:noinline
func UserOp(f engine.Operator) Op { return Op{User: &f} }

// Arguments are those of a collective whose items are all alike. A region's
// count is that of one item. A broadcast has only Recv. A reduction gives its
// count and type in both regions. Root is 0 where there is none.
type Arguments struct {
	Kind       plan.Kind
	Send, Recv Region
	Root       int
	Op         Op
	Neighbors  bool // an allgather or alltoall is among the neighbours in the topology
	Caller     uintptr
}

// Barrier waits for all ranks.
func (c *Comm) Barrier(caller uintptr) error {
	return c.Collective(&Arguments{Kind: plan.Barrier, Caller: caller})
}

// Collective runs a collective that is not of a varied kind.
func (c *Comm) Collective(a *Arguments) error {
	if c.p.checker != nil {
		return c.collectiveChecked(a)
	}
	if taken, err := c.brief(a); taken {
		return err
	}
	var o operation
	err := o.run(c.describe(a, &o))
	runtime.KeepAlive(a)
	return err
}

// brief makes a short call of a plain datatype without describing it, if the engine has made one like it.
func (c *Comm) brief(a *Arguments) (taken bool, err error) {
	t, count, e := a.Recv.Type, a.Recv.Count, c.p.Engine
	var b engine.InlineCall
	b.Kind, b.Root, b.Send, b.Recv, b.Count, b.Caller = a.Kind, a.Root, a.Send.Addr, a.Recv.Addr, count, a.Caller
	switch {
	case a.Neighbors || c.inter != nil:
		return false, nil
	case a.Kind == plan.Barrier:
		t, count, b.Send = datatype.Byte, 0, 0
	case t == nil || !t.Predefined() || t.Size() != t.Extent() || uint(count) >= 1<<32:
		return false, nil
	case a.Kind == plan.Bcast:
		b.Send = 0
	case a.Send.Type != t || a.Send.Count != count || b.Send == InPlace && a.Kind == plan.Scatter:
		return false, nil
	case a.Kind.Reduces():
		b.Kernel = reduce.For(a.Op.Predefined, t)
		if b.Kernel == 0 || a.Op.User != nil {
			return false, nil
		}
	}
	b.Item = count * t.Size()
	if err := e.Enter(); err != nil {
		return true, err
	}
	defer e.Unlock()
	r, taken := e.StartInline(&c.Comm, &b)
	if r != nil {
		_, err = c.p.block(r)
	}
	runtime.KeepAlive(c)
	return taken, err
}

func (c *Comm) describe(a *Arguments, o *operation) error {
	if a.Neighbors || c.inter != nil {
		return c.describeEdges(&VariedArguments{
			Kind: a.Kind, Send: Regions{Region: a.Send}, Recv: Regions{Region: a.Recv}, Root: a.Root, Op: a.Op, Neighbors: a.Neighbors, Caller: a.Caller,
		}, o)
	}
	call := &o.call
	o.on = c
	switch c.Describe(&engine.Arguments{
		Kind: a.Kind, Send: a.Send, Recv: a.Recv, Root: a.Root, Op: a.Op.Predefined, User: raw.RefTo(a.Op.User), Caller: a.Caller,
	}, call) {
	case engine.BadRoot:
		return c.badRoot(a.Root)
	case engine.BadSend:
		return checkRegion("send", a.Send)
	case engine.BadRecv:
		return checkRegion("receive", a.Recv)
	case engine.BadOp:
		return badOp(a.Op, a.Send.Type)
	case engine.Aliased:
		return aliased(a.Send.Addr)
	}
	return nil
}

func (c *Comm) badRoot(root int) error {
	return fault.New(fault.Root, "the root is %d, and the communicator has ranks 0 to %d", root, c.Size()-1)
}

func badOp(op Op, t *datatype.Type) error {
	name := t.Name()
	if name == "" {
		name = "a derived datatype"
	}
	return fault.New(fault.Op, "%v is not defined on %s", op.Predefined, name)
}

func aliased(addr uintptr) error {
	return fault.New(fault.Buffer, "the send and receive buffers are both at %#x; use MPI_IN_PLACE for that", addr)
}

// ReduceLocal sets inout = in ∘ inout, element by element.
func ReduceLocal(in uintptr, inout Region, op Op) error {
	if err := checkRegion("input", Region{Addr: in, Count: inout.Count, Type: inout.Type}); err != nil {
		return err
	}
	if err := checkRegion("output", inout); err != nil {
		return err
	}
	var call engine.Collective
	switch {
	case !call.SetOperator(op.Predefined, raw.RefTo(op.User), inout.Type):
		return badOp(op, inout.Type)
	case inout.Count == 0:
	case in == inout.Addr && in != 0:
		return fault.New(fault.Buffer, "the two buffers are both at %#x", in)
	case op.User != nil:
		(*op.User)(in, inout.Addr, inout.Count)
	default:
		call.Kernel.Apply(inout.Addr, in, inout.Addr, inout.Count)
	}
	return nil
}
