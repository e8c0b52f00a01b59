package mpi

import "github.com/tutti-mpi/tutti/internal/fault"

// The standard's error classes, for [errors.Is].
var (
	ErrArg      error = fault.Arg      // an argument that no other class covers
	ErrBuffer   error = fault.Buffer   // slices overlap
	ErrComm     error = fault.Comm     // the communicator is nil or freed
	ErrCount    error = fault.Count    // a slice has the wrong length
	ErrDims     error = fault.Dims     // a grid's dimensions are wrong
	ErrTopology error = fault.Topology // the communicator has no topology, or another kind
	ErrOp       error = fault.Op       // the operator is not defined on the elements
	ErrRank     error = fault.Rank     // there is no such rank
	ErrRequest  error = fault.Request  // the request is in the wrong state
	ErrRoot     error = fault.Root     // there is no such root
	ErrSpawn    error = fault.Spawn    // a program could not be started
	ErrGroup    error = fault.Group    // a group has a member that is not in the communicator
	ErrTag      error = fault.Tag      // the tag is out of range
	ErrTruncate error = fault.Truncate // the message is longer than the buffer
	ErrType     error = fault.Type     // the element type cannot be sent, or does not fit the message
	ErrOther    error = fault.Other    // any other MPI failure
)

// The error classes of fault tolerance. See [Comm.Shrink].
var (
	// ErrProcFailed says that a rank which the call depends on has died.
	ErrProcFailed error = fault.ProcFailed
	// ErrProcFailedPending says that a rank has died which might have sent what a request from [AnySource] waits for.
	// The request is not complete, and still owns its buffer: cancel it, or wait again after [Comm.AckFailed].
	ErrProcFailedPending error = fault.ProcFailedPending
	// ErrRevoked says that a rank has called [Comm.Revoke].
	ErrRevoked error = fault.Revoked
)

// NeedsRecovery reports whether err is [ErrProcFailed], [ErrProcFailedPending] or [ErrRevoked].
func NeedsRecovery(err error) bool { return fault.NeedsRecovery(err) }

var errNilPointer error = &fault.Error{Class: fault.Arg, Detail: "the pointer is nil"}

// Error is the failure of a call.
type Error struct {
	Call string // such as "Recv"
	Err  error
}

func (e *Error) Error() string { return "mpi." + e.Call + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// named adds the call's name to err, unless that is nil.
func named(call string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Call: call, Err: err}
}
