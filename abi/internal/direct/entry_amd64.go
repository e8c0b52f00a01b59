//go:build amd64 && !go1.27

package direct

import "github.com/tutti-mpi/tutti/abi/internal/handle"

// The trampoline reads these.
var (
	targets [handle.Functions]func(*handle.Frame) bool
	// noGoroutine stands where Go code expects its goroutine. Its stack limit
	// is zero, so every stack check passes.
	noGoroutine [64]uintptr
)

var trampolineCode uintptr // set by the assembler

// Entry returns the address of a C function int(struct frame *) that returns 0
// if it has made the call.
func Entry(profiled bool) uintptr {
	for function := range targets {
		if profiled {
			targets[function] = profiledCall
		} else {
			targets[function] = target(handle.Function(function))
		}
	}
	_ = noGoroutine
	return trampolineCode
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
	}
	return call
}
