// Package rma is one-sided communication, written once for every door: windows, their epochs,
// and the checks and errors of an access.
//
// An access is cut into orders (see package rmaop), which take one of three routes:
//
//	mapped  The part is in this address space: the rank's own, or one allocated on its node.
//	copied  It is another process's own memory on the node. The origin copies with process_vm_readv
//	        and process_vm_writev, or where it may not, has that rank's courier do it.
//	far     It is on another node, whose engine obeys the orders.
//
// On the first two an access is complete when its call returns. None needs the target to call MPI.
//
// An access's buffers are addresses, as in package core. The state of the epochs is under the engine's
// lock, which methods take themselves unless they say otherwise. direct*.go keep to the engine's dialect.
package rma
