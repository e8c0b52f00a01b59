package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/plan"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/rt/reduce"
)

func plainCollective(f *handle.Frame) bool {
	if taken, made := brief(f); taken {
		return made
	}
	return withLock(f)
}

// brief makes a short collective of a plain datatype without describing it. It
// reports whether it has taken the call, and if so, whether that has been made.
func brief(f *handle.Frame) (taken, made bool) {
	a := &f.Args
	var b engine.InlineCall
	var word int
	b.Kind, b.Root, word = identify(f)
	count, datatype := a[1], a[2]
	b.Send, b.Recv, b.Caller = uintptr(a[0]), uintptr(a[3]), f.Caller
	switch {
	case b.Kind == plan.Barrier:
		count, datatype = 0, handle.MPI_BYTE
	case b.Kind == plan.Bcast:
		b.Send, b.Recv = 0, b.Send
	case b.Kind.Reduces():
		count, datatype, b.Recv = a[2], a[3], uintptr(a[1])
		op, t := handle.Ops.Lookup(handle.Handle(a[4])), handle.Committed(handle.Handle(datatype))
		if op == nil || t == nil || op.Predefined == 0 {
			return false, false
		}
		b.Kernel = reduce.For(op.Predefined, t)
		if b.Kernel == 0 {
			return false, false
		}
	case a[4] != count || a[5] != datatype || b.Send == buffer.InPlace && b.Kind == plan.Scatter:
		return false, false
	}
	c, size := comm(word), handle.PlainSize(handle.Handle(datatype))
	if c == nil || size == 0 || uint(count) >= 1<<32 {
		return false, false
	}
	b.Item, b.Count = count*size, count
	e := handle.Process.Load().Engine
	e.Lock()
	r, taken := e.StartInline(c, &b)
	made = r == nil || block(e, f, r, nil)
	e.Unlock()
	return taken, made
}

// collective runs a collective whose plan an earlier call has left in the cache.
func collective(e *engine.Engine, f *handle.Frame) bool {
	a := &f.Args
	kind, root, word := identify(f)
	args := engine.Arguments{Kind: kind, Root: root, Caller: f.Caller}
	switch {
	case kind == plan.Barrier:
	case kind == plan.Bcast:
		args.Recv = region(a[0], a[1], a[2])
	case !kind.Reduces():
		args.Send, args.Recv = region(a[0], a[1], a[2]), region(a[3], a[4], a[5])
	default:
		op := handle.Ops.Lookup(handle.Handle(a[4]))
		args.Send = region(a[0], a[2], a[3])
		if op == nil || op.Predefined == 0 || args.Send.Type == nil {
			return false
		}
		args.Recv, args.Op = args.Send, op.Predefined
		args.Recv.Addr = uintptr(a[1])
	}
	var call engine.Collective
	c := comm(word)
	if c == nil || c.Describe(&args, &call) != engine.ArgumentsOK {
		return false
	}
	steps := c.CachedPlan(&call)
	return steps != nil && block(e, f, e.StartCollective(c, steps, &call), nil)
}

// scatterEvenly makes an MPI_Reduce_scatter whose counts are all the same as the core does, as an MPI_Reduce_scatter_block.
func scatterEvenly(f *handle.Frame) bool {
	c, counts := comm(f.Args[5]), uintptr(f.Args[2])
	if c == nil || counts == 0 || c.Members != len(c.Peers) || f.CountSize() != 4 {
		return false
	}
	first := *raw.At[int32](counts)
	for i := range c.Members {
		if *raw.Index[int32](counts, i) != first {
			return false
		}
	}
	f.Function, f.Args[2] = handle.MPI_Reduce_scatter_block, int(first)
	made := call(f)
	f.Function, f.Args[2] = handle.MPI_Reduce_scatter, int(counts)
	return made
}

// identify returns a call's kind, root and communicator.
func identify(f *handle.Frame) (kind plan.Kind, root, comm int) {
	a := &f.Args
	switch f.Function {
	case handle.MPI_Barrier:
		return plan.Barrier, 0, a[0]
	case handle.MPI_Bcast:
		return plan.Bcast, a[3], a[4]
	case handle.MPI_Gather:
		return plan.Gather, a[6], a[7]
	case handle.MPI_Scatter:
		return plan.Scatter, a[6], a[7]
	case handle.MPI_Allgather:
		return plan.Allgather, 0, a[6]
	case handle.MPI_Alltoall:
		return plan.Alltoall, 0, a[6]
	case handle.MPI_Reduce:
		return plan.ReduceTo, a[5], a[6]
	case handle.MPI_Allreduce:
		return plan.Allreduce, 0, a[5]
	case handle.MPI_Reduce_scatter_block:
		return plan.ReduceScatterBlock, 0, a[5]
	case handle.MPI_Scan:
		return plan.Scan, 0, a[5]
	case handle.MPI_Exscan:
		return plan.Exscan, 0, a[5]
	}
	return plan.Barrier, 0, handle.MPI_COMM_NULL
}
