// Package mpi passes messages between the ranks of a parallel job, as the MPI
// standard defines it. It needs no cgo, and its ranks can share a job with C ones.
//
// A program hands its work to [Main], and is started with mpirun. Package
// mpitest runs the same function on several ranks inside go test.
//
// # Buffers
//
// Calls that move data are generic functions over slices: the slice gives the
// count and the type. An element may be of any type without pointers, so not a
// string, slice, map, channel, function or interface. Structs travel without
// their padding and blank fields, as a C peer's MPI struct type does. An int has
// 64 bits. Only lengths are checked between ranks, not types.
//
// A buffer is kept alive and in place for as long as it is in flight. To that
// end it escapes to the heap, so make it outside a hot loop.
//
// # Collectives
//
// All ranks of a communicator make the same collective calls in the same order.
// Each slice has exactly the length that the call needs, except that one which
// only the root uses is ignored elsewhere and may be nil. A call works in place if
// send and recv are the same slice or, where one of them holds a part for each
// rank, if the other is this rank's part of it. Any other overlap is an error.
//
// Each has a form that starts it and returns a [Request], such as [Iallreduce], and
// a persistent one, such as [AllreduceInit]. Making either counts as the call.
//
// A rank whose own arguments are refused has not joined the collective, so the
// others still wait for it. Returning the error from Main's function ends them.
//
// # Windows
//
// A [Window] is memory that ranks reach in one another, with no call by its owner.
//
// # Goroutines
//
// Any goroutine may make any call. Collective calls on one communicator must not
// overlap in time, since their order is what matches them between ranks: give
// each goroutine its own communicator from [Comm.Dup].
//
// # Errors
//
// Every error is an [*Error] that names the call and the values at fault.
// Compare it with [ErrTruncate] and the other classes, or with a context's
// error, through [errors.Is].
package mpi
