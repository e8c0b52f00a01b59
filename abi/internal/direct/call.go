package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/buffer"
	"github.com/tutti-mpi/tutti/internal/rt/engine"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// call reports whether it has made the frame's call, with success.
func call(f *handle.Frame) bool {
	switch f.Function {
	case handle.MPI_Send:
		return standardSend(f)
	case handle.MPI_Isend:
		return standardIsend(f)
	case handle.MPI_Barrier, handle.MPI_Bcast, handle.MPI_Gather, handle.MPI_Scatter, handle.MPI_Allgather, handle.MPI_Alltoall,
		handle.MPI_Reduce, handle.MPI_Allreduce, handle.MPI_Reduce_scatter_block, handle.MPI_Scan, handle.MPI_Exscan:
		return plainCollective(f)
	case handle.MPI_Reduce_scatter:
		return scatterEvenly(f)
	case handle.MPI_Put:
		return put(f)
	case handle.MPI_Get:
		return get(f)
	case handle.MPI_Fetch_and_op:
		return fetchAndOp(f)
	case handle.MPI_Win_flush, handle.MPI_Win_flush_local:
		return flush(f)
	case handle.MPI_Accumulate, handle.MPI_Get_accumulate, handle.MPI_Compare_and_swap,
		handle.MPI_Win_flush_all, handle.MPI_Win_flush_local_all, handle.MPI_Win_sync, handle.MPI_Win_lock, handle.MPI_Win_unlock:
		return oneSided(f)
	case handle.MPI_Comm_rank, handle.MPI_Comm_size, handle.MPI_Get_count,
		handle.MPI_Type_size, handle.MPI_Type_get_extent, handle.MPI_Type_get_true_extent, handle.MPI_Type_get_envelope:
		return query(f)
	}
	return withLock(f)
}

func withLock(f *handle.Frame) bool {
	e := handle.Process.Load().Engine
	e.Lock()
	made := locked(e, f)
	e.Unlock()
	return made
}

// profiledCall takes the place of call in a rank that has a ledger.
func profiledCall(f *handle.Frame) bool {
	e := handle.Process.Load().Engine
	l := e.Profile.Counters()
	e.Lock() // BeginCall and EndCall, without two calls
	entered := l.Begin(f.BaseName(), f.Caller)
	e.Unlock()
	made := call(f)
	e.Lock()
	if made {
		l.End(entered)
	} else {
		l.Abandon(entered)
	}
	e.Unlock()
	return made
}

func locked(e *engine.Engine, f *handle.Frame) bool {
	a := &f.Args
	switch f.Function {
	case handle.MPI_Send, handle.MPI_Rsend:
		return send(e, f, engine.Standard)
	case handle.MPI_Ssend:
		return send(e, f, engine.Synchronous)
	case handle.MPI_Recv:
		return receive(e, f)
	case handle.MPI_Isend, handle.MPI_Irsend:
		return start(e, f, engine.Standard)
	case handle.MPI_Issend:
		return start(e, f, engine.Synchronous)
	case handle.MPI_Irecv:
		return start(e, f, engine.Receive)
	case handle.MPI_Sendrecv:
		return exchange(e, f)
	case handle.MPI_Probe:
		return probe(e, f, waiting, a[3])
	case handle.MPI_Iprobe:
		return probe(e, f, a[3], a[4])
	case handle.MPI_Pready:
		return ready(e, a[0], a[1])
	case handle.MPI_Parrived:
		return arrived(e, a[0], a[1], a[2])

	case handle.MPI_Start:
		return requests{e, f, 1, a[0]}.start()
	case handle.MPI_Startall:
		return requests{e, f, a[0], a[1]}.start()
	case handle.MPI_Wait:
		return requests{e, f, 1, a[0]}.all(waiting, a[1])
	case handle.MPI_Test:
		return requests{e, f, 1, a[0]}.all(a[1], a[2])
	case handle.MPI_Waitall:
		return requests{e, f, a[0], a[1]}.all(waiting, a[2])
	case handle.MPI_Testall:
		return requests{e, f, a[0], a[1]}.all(a[2], a[3])
	case handle.MPI_Waitany:
		return requests{e, f, a[0], a[1]}.one(a[2], waiting, a[3])
	case handle.MPI_Testany:
		return requests{e, f, a[0], a[1]}.one(a[2], a[3], a[4])
	case handle.MPI_Waitsome:
		return requests{e, f, a[0], a[1]}.some(true, a[2], a[3], a[4])
	case handle.MPI_Testsome:
		return requests{e, f, a[0], a[1]}.some(false, a[2], a[3], a[4])
	}
	return collective(e, f)
}

// waiting stands for the flag argument in a call that waits, and so has none.
const waiting = -1

// setFlag stores the answer of a test, unless the call is a wait.
func setFlag(flag int, value int32) {
	if flag != waiting {
		*raw.At[int32](uintptr(flag)) = value
	}
}

// store writes a result, and reports false if there is nowhere to.
func store(addr, size, n int) bool {
	if addr != 0 {
		handle.Store(uintptr(addr), size, n)
	}
	return addr != 0
}

// comm returns nil if the argument names no communicator.
func comm(word int) *engine.Comm {
	if c := handle.Comms.Lookup(handle.Handle(word)); c != nil {
		return &c.Comm.Comm
	}
	return nil
}

func region(addr, count, datatype int) buffer.Region {
	return buffer.Region{Addr: uintptr(addr), Count: count, Type: handle.Committed(handle.Handle(datatype))}
}

// status returns nil for MPI_STATUS_IGNORE, and for a null pointer.
func status(addr int) *handle.Status { return statusAt(addr, 0) }

func statusAt(array, i int) *handle.Status {
	if uint(array) <= handle.MPI_STATUS_IGNORE {
		return nil
	}
	return raw.Index[handle.Status](uintptr(array), i)
}

// block waits for the request of a blocking call, or leaves it to the cgo route.
func block(e *engine.Engine, f *handle.Frame, r *engine.Request, to *handle.Status) bool {
	if !e.WaitDirect(r.Goal(), f.Call()) || r.Status.Failed() {
		f.Pending = uint64(handle.OfRequest(r.ID()))
		return false
	}
	to.Set(&r.Status)
	e.Free(r)
	return true
}
