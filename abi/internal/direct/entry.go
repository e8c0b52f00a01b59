package direct

import (
	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
	"github.com/tutti-mpi/tutti/internal/toolchain"
)

// table has a Go function for each of MPI's. The front's call_direct calls one, by Go's internal convention.
type table [handle.Functions]func(*handle.Frame) bool

var calls, queries table

// Calls returns the address of the table for direct calls, or 0 if this build has none.
func Calls(profiled bool) uintptr {
	if !toolchain.DirectCalls {
		return 0
	}
	for function := range calls {
		if profiled {
			calls[function] = profiledCall
		} else {
			calls[function] = target(handle.Function(function))
		}
	}
	return raw.Addr(&calls)
}

// Queries returns the address of the table for a child made by fork, or 0 if this build has no direct calls.
func Queries() uintptr {
	if !toolchain.DirectCalls {
		return 0
	}
	for function := range queries {
		queries[function] = query
	}
	return raw.Addr(&queries)
}

// target spares the quickest calls the search in call, which would be a tenth of their time. It returns only what that calls.
func target(function handle.Function) func(*handle.Frame) bool {
	switch function {
	case handle.MPI_Send:
		return standardSend
	case handle.MPI_Isend:
		return standardIsend
	case handle.MPI_Recv, handle.MPI_Irecv, handle.MPI_Wait, handle.MPI_Test:
		return withLock
	case handle.MPI_Barrier, handle.MPI_Bcast, handle.MPI_Gather, handle.MPI_Scatter, handle.MPI_Reduce, handle.MPI_Allreduce:
		return plainCollective
	case handle.MPI_Put:
		return put
	case handle.MPI_Get:
		return get
	case handle.MPI_Fetch_and_op:
		return fetchAndOp
	case handle.MPI_Win_flush, handle.MPI_Win_flush_local:
		return flush
	case handle.MPI_Comm_rank, handle.MPI_Comm_size, handle.MPI_Get_count:
		return query
	}
	return call
}
