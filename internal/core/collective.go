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

// UserOp returns an operator that calls f. It puts f on the heap, since the engine keeps its address.
//
//go:noinline
func UserOp(f engine.Operator) Op { return Op{User: &f} }

// Arguments are those of a collective whose items all have one size: any but a v-collective. A region's count is that of
// one item. A broadcast has only Recv. A reduction gives its count and type in both regions. Root is 0 where there is
// none.
type Arguments struct {
	Kind       plan.Kind
	Send, Recv Region
	Root       int
	Op         Op
	Neighbors  bool // an allgather or alltoall is among the neighbours in the topology
	Caller     uintptr
}

// vector returns the same arguments in the form that a v-collective has.
func (a *Arguments) vector() VectorArguments {
	return VectorArguments{
		Kind: a.Kind, Send: Regions{Region: a.Send}, Recv: Regions{Region: a.Recv}, Root: a.Root, Op: a.Op, Neighbors: a.Neighbors, Caller: a.Caller,
	}
}

// Barrier waits for all ranks.
func (c *Comm) Barrier(caller uintptr) error {
	return c.Collective(&Arguments{Kind: plan.Barrier, Caller: caller})
}

// Collective runs a blocking collective other than a v-collective.
func (c *Comm) Collective(a *Arguments) error {
	checker := c.p.Checker
	if checker == nil {
		if started, err := c.tryInline(a); started {
			return err
		}
	}
	var o operation
	err := c.describe(a, &o)
	if err == nil && checker != nil {
		err = checker.Collective(c, a.vector(), Blocking, nil)
	}
	if err == nil {
		err = o.run()
	}
	runtime.KeepAlive(a)
	return err
}

// tryInline runs a short call on a predefined datatype as an inline collective, which skips most checks. That works only
// if the engine has a plan cached for it. If started is false, nothing has happened.
func (c *Comm) tryInline(a *Arguments) (started bool, err error) {
	t, count, e := a.Recv.Type, a.Recv.Count, c.p.Engine
	var call engine.InlineCall
	call.Kind, call.Root, call.Caller = a.Kind, a.Root, a.Caller
	call.Send, call.Recv, call.Count = a.Send.Addr, a.Recv.Addr, count
	switch {
	case a.Neighbors || c.inter != nil:
		return false, nil
	case a.Kind == plan.Barrier:
		t, count = datatype.Byte, 0
		call.Send = 0
	case t == nil || !t.Predefined() || t.Size() != t.Extent() || uint(count) >= 1<<32:
		return false, nil
	case a.Kind == plan.Bcast:
		call.Send = 0
	case a.Send.Type != t || a.Send.Count != count || call.Send == InPlace && a.Kind == plan.Scatter:
		return false, nil
	case a.Kind.Reduces():
		call.Kernel = reduce.For(a.Op.Predefined, t)
		if call.Kernel == 0 || a.Op.User != nil {
			return false, nil
		}
	}
	call.Item = count * t.Size()
	if err := e.Enter(); err != nil {
		return true, err
	}
	defer e.Unlock()
	r, started := e.StartInline(&c.Comm, &call)
	if r != nil {
		_, err = c.p.WaitAndFree(r)
	}
	runtime.KeepAlive(c)
	return started, err
}

// describe checks a collective's arguments and fills in o.
func (c *Comm) describe(a *Arguments, o *operation) error {
	if a.Neighbors || c.inter != nil {
		return c.describeNeighborOrInter(new(a.vector()), o)
	}
	call := &o.call
	o.on = c
	switch c.Describe(&engine.Arguments{
		Kind: a.Kind, Send: a.Send, Recv: a.Recv, Root: a.Root, Op: a.Op.Predefined, User: raw.RefTo(a.Op.User), Caller: a.Caller,
	}, call) {
	case engine.BadRoot:
		return c.CheckRoot(a.Root)
	case engine.BadSend:
		return CheckRegion("send", a.Send)
	case engine.BadRecv:
		return CheckRegion("receive", a.Recv)
	case engine.BadOp:
		return badOp(a.Op, a.Send.Type)
	case engine.Aliased:
		return aliased(a.Send.Addr)
	}
	return nil
}

// CheckRoot returns an error unless root is a rank of the local group.
func (c *Comm) CheckRoot(root int) error {
	if root >= 0 && root < c.Size() {
		return nil
	}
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
	if err := CheckRegion("input", Region{Addr: in, Count: inout.Count, Type: inout.Type}); err != nil {
		return err
	}
	if err := CheckRegion("output", inout); err != nil {
		return err
	}
	var call engine.Collective
	defined := call.SetOperator(op.Predefined, raw.RefTo(op.User), inout.Type)
	switch {
	case !defined:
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
