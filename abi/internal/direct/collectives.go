package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

// Each collective is first tried as an inline collective, and then with a plan that an earlier call has cached.

// tryInline runs a collective of a few elements of a predefined datatype on bare addresses.
// If started is false, nothing has changed. Otherwise done is the result of the direct call.
func tryInline(h *handle.Header, comm handle.Handle, call *engine.InlineCall, datatype handle.Handle) (started, done bool) {
	c, size := lookupComm(comm), handle.PlainSize(datatype)
	if c == nil || size == 0 || !isSmall(call.Count) {
		return false, false
	}
	call.Item = call.Count * size
	call.Caller = h.Caller
	e := lock()
	r, started := e.StartInline(c, call)
	return started, unlock(e, r == nil || block(e, h, r, nil))
}

// runCachedPlan runs a collective if its arguments are valid and the communicator has a plan for them.
func runCachedPlan(h *handle.Header, comm handle.Handle, args *engine.Arguments) bool {
	var call engine.Collective
	args.Caller = h.Caller
	c := lookupComm(comm)
	e := lock()
	if c == nil || c.Describe(args, &call) != engine.ArgumentsOK {
		return unlock(e, false)
	}
	steps := c.CachedPlan(&call)
	return unlock(e, steps != nil && block(e, h, e.StartCollective(c, steps, &call), nil))
}

func mpiBarrier(args *barrierArgs) bool {
	started, done := tryInline(&args.Header, args.Comm, &engine.InlineCall{Kind: plan.Barrier}, handle.MPI_BYTE)
	if started {
		return done
	}
	return runCachedPlan(&args.Header, args.Comm, &engine.Arguments{Kind: plan.Barrier})
}

func mpiBcast(args *bcastArgs) bool {
	call := engine.InlineCall{Kind: plan.Bcast, Root: args.Root, Recv: args.Buffer, Count: args.Count}
	started, done := tryInline(&args.Header, args.Comm, &call, args.Datatype)
	if started {
		return done
	}
	return runCachedPlan(&args.Header, args.Comm, &engine.Arguments{
		Kind: plan.Bcast, Root: args.Root, Recv: region(args.Buffer, args.Count, args.Datatype),
	})
}

// twoBuffers is the send and the receive buffer of a gather, scatter, allgather or alltoall.
type twoBuffers struct {
	send, recv           uintptr
	sendCount, recvCount int
	sendType, recvType   handle.Handle
}

func mpiGather(args *gatherArgs) bool { return rooted(plan.Gather, args) }

func mpiScatter(args *scatterArgs) bool { return rooted(plan.Scatter, (*gatherArgs)(args)) }

func rooted(kind plan.Kind, args *gatherArgs) bool {
	b := twoBuffers{args.Sendbuf, args.Recvbuf, args.Sendcount, args.Recvcount, args.Sendtype, args.Recvtype}
	return moveData(&args.Header, kind, &b, args.Root, args.Comm)
}

func mpiAllgather(args *allgatherArgs) bool { return unrooted(plan.Allgather, args) }

func mpiAlltoall(args *alltoallArgs) bool { return unrooted(plan.Alltoall, (*allgatherArgs)(args)) }

func unrooted(kind plan.Kind, args *allgatherArgs) bool {
	b := twoBuffers{args.Sendbuf, args.Recvbuf, args.Sendcount, args.Recvcount, args.Sendtype, args.Recvtype}
	return moveData(&args.Header, kind, &b, 0, args.Comm)
}

func moveData(h *handle.Header, kind plan.Kind, b *twoBuffers, root int, comm handle.Handle) bool {
	if b.sendCount == b.recvCount && b.sendType == b.recvType && (kind != plan.Scatter || b.send != buffer.InPlace) {
		call := engine.InlineCall{Kind: kind, Root: root, Send: b.send, Recv: b.recv, Count: b.sendCount}
		started, done := tryInline(h, comm, &call, b.sendType)
		if started {
			return done
		}
	}
	return runCachedPlan(h, comm, &engine.Arguments{
		Kind: kind, Root: root, Send: region(b.send, b.sendCount, b.sendType), Recv: region(b.recv, b.recvCount, b.recvType),
	})
}

func mpiReduce(args *reduceArgs) bool {
	return reduction(&args.Header, plan.ReduceTo, args.Sendbuf, args.Recvbuf, args.Count, args.Datatype, args.Op, args.Root, args.Comm)
}

func mpiAllreduce(args *allreduceArgs) bool {
	return reduction(&args.Header, plan.Allreduce, args.Sendbuf, args.Recvbuf, args.Count, args.Datatype, args.Op, 0, args.Comm)
}

func mpiScan(args *scanArgs) bool {
	return reduction(&args.Header, plan.Scan, args.Sendbuf, args.Recvbuf, args.Count, args.Datatype, args.Op, 0, args.Comm)
}

func mpiExscan(args *exscanArgs) bool {
	return reduction(&args.Header, plan.Exscan, args.Sendbuf, args.Recvbuf, args.Count, args.Datatype, args.Op, 0, args.Comm)
}

func mpiReduceScatterBlock(args *reduceScatterBlockArgs) bool {
	return reduction(&args.Header, plan.ReduceScatterBlock, args.Sendbuf, args.Recvbuf, args.Recvcount, args.Datatype, args.Op, 0, args.Comm)
}

// mpiReduceScatter takes only equal counts, and runs them as an MPI_Reduce_scatter_block, as the core does.
func mpiReduceScatter(args *reduceScatterArgs) bool {
	c := lookupComm(args.Comm)
	if c == nil || args.Recvcounts == 0 || c.Members != len(c.Peers) || args.CountSize() != 4 {
		return false
	}
	count := *raw.At[int32](args.Recvcounts)
	for i := range c.Members {
		if *raw.Index[int32](args.Recvcounts, i) != count {
			return false
		}
	}
	return reduction(&args.Header, plan.ReduceScatterBlock, args.Sendbuf, args.Recvbuf, int(count), args.Datatype, args.Op, 0, args.Comm)
}

// reduction runs a reduction with a predefined operation.
func reduction(h *handle.Header, kind plan.Kind, send, recv uintptr, count int, datatype, operation handle.Handle, root int, comm handle.Handle) bool {
	op, t := handle.Ops.Lookup(operation), handle.Committed(datatype)
	if op == nil || op.Predefined == 0 || t == nil {
		return false
	}
	if kernel := reduce.For(op.Predefined, t); kernel != 0 {
		call := engine.InlineCall{Kind: kind, Root: root, Send: send, Recv: recv, Count: count, Kernel: kernel}
		started, done := tryInline(h, comm, &call, datatype)
		if started {
			return done
		}
	}
	return runCachedPlan(h, comm, &engine.Arguments{
		Kind: kind, Root: root, Op: op.Predefined,
		Send: buffer.Region{Addr: send, Count: count, Type: t}, Recv: buffer.Region{Addr: recv, Count: count, Type: t},
	})
}
