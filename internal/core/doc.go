// Package core is MPI's semantics, written once for every door: processes and
// sessions, communicators, argument checks and their errors, requests, and the
// choice of a collective's plan.
//
// # For doors
//
// A door opens one Process, and a Session on it for MPI_Init or each
// MPI_Session_init. It converts arguments and nothing else: errors come back
// with their class (package fault) and values, to which the door adds the
// rank's name and the call's. Handles, names and error handlers are the door's.
// It sets Comm.Owner to its own name for a communicator, and finds that again in
// Request.Owner. It hands a datatype that the user has freed to Process.Retire.
//
// Buffers are addresses. A door keeps their memory alive and in place during a
// call, and names in Transfer.Keep what must outlive a call that returns a request.
// Where a buffer is not significant on this rank, its type may be nil.
//
// Requests have numbers (Request.ID, Process.Request), from which a door can
// make handles without a table. So do the messages that a matched probe takes.
//
// A direct call (see package engine) bypasses this package. If it starts a
// blocking send, receive, exchange or collective that it cannot finish, the door
// passes that request's number to Process.Request and the result to Process.Wait.
package core
