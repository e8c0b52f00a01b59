package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Each collective is first tried as an inline collective, and then with a plan that an earlier call has cached.

// tryInline runs a collective of a few elements, of a predefined datatype of this size, on bare addresses.
// If started is false, nothing has changed.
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

// runCachedPlan runs a collective if its arguments are valid and the communicator has a plan for them.
func (c *Call) runCachedPlan(comm *handle.Comm, args *engine.Arguments) error {
	var call engine.Collective
	args.Caller = c.Caller
	e := lock()
	if comm.Describe(args, &call) != engine.ArgumentsOK {
		return unlock(e, gocall.ErrDirect)
	}
	steps := comm.CachedPlan(&call)
	if steps == nil {
		return unlock(e, gocall.ErrDirect)
	}
	return unlock(e, c.block(e, e.StartCollective(&comm.Comm.Comm, steps, &call), nil))
}

func (c *Call) Barrier(comm *handle.Comm) error {
	if started, err := c.tryInline(comm, &engine.InlineCall{Kind: plan.Barrier}, 1); started {
		return err
	}
	return c.runCachedPlan(comm, &engine.Arguments{Kind: plan.Barrier})
}

func (c *Call) Bcast(buf uintptr, count int, t *handle.Datatype, root int, comm *handle.Comm) error {
	if t != nil {
		if started, err := c.tryInline(comm, &engine.InlineCall{Kind: plan.Bcast, Root: root, Recv: buf, Count: count}, t.PlainSize); started {
			return err
		}
	}
	return c.runCachedPlan(comm, &engine.Arguments{Kind: plan.Bcast, Root: root, Recv: region(buf, count, t)})
}

func (c *Call) gatherOrScatter(kind plan.Kind, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, root int, comm *handle.Comm) error {
	count, t := sendcount, sendtype
	if t == nil {
		count, t = recvcount, recvtype
	}
	if t != nil && (recvtype == nil || recvtype == t && recvcount == count) && (kind != plan.Scatter || sendbuf != buffer.InPlace) {
		call := engine.InlineCall{Kind: kind, Root: root, Send: sendbuf, Recv: recvbuf, Count: count}
		if started, err := c.tryInline(comm, &call, t.PlainSize); started {
			return err
		}
	}
	return c.runCachedPlan(comm, &engine.Arguments{
		Kind: kind, Root: root, Send: region(sendbuf, sendcount, sendtype), Recv: region(recvbuf, recvcount, recvtype),
	})
}

func (c *Call) exchange(kind plan.Kind, sendbuf uintptr, sendcount int, sendtype *handle.Datatype,
	recvbuf uintptr, recvcount int, recvtype *handle.Datatype, comm *handle.Comm) error {
	return c.gatherOrScatter(kind, sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, 0, comm)
}

// ReduceScatter takes only equal counts, and runs them as an MPI_Reduce_scatter_block, as the core does.
func (c *Call) ReduceScatter(sendbuf, recvbuf uintptr, counts numbers, t *handle.Datatype, op *handle.Op, comm *handle.Comm) error {
	for i := range counts.len {
		if counts.at(i) != counts.at(0) {
			return gocall.ErrDirect
		}
	}
	return c.reduce(plan.ReduceScatterBlock, sendbuf, recvbuf, counts.at(0), t, op, 0, comm)
}

func (c *Call) reduceWithoutRoot(kind plan.Kind, sendbuf, recvbuf uintptr, count int, t *handle.Datatype, op *handle.Op, comm *handle.Comm) error {
	return c.reduce(kind, sendbuf, recvbuf, count, t, op, 0, comm)
}

// reduce runs a reduction with a predefined operation.
func (c *Call) reduce(kind plan.Kind, sendbuf, recvbuf uintptr, count int, t *handle.Datatype, op *handle.Op, root int, comm *handle.Comm) error {
	if op.Predefined == 0 || t == nil {
		return gocall.ErrDirect
	}
	if kernel := reduce.For(op.Predefined, t.Type); kernel != 0 {
		call := engine.InlineCall{Kind: kind, Root: root, Send: sendbuf, Recv: recvbuf, Count: count, Kernel: kernel}
		if started, err := c.tryInline(comm, &call, t.PlainSize); started {
			return err
		}
	}
	return c.runCachedPlan(comm, &engine.Arguments{
		Kind: kind, Root: root, Op: op.Predefined, Send: region(sendbuf, count, t), Recv: region(recvbuf, count, t),
	})
}
