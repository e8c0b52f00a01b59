// Package rma implements one-sided communication for all the bindings: windows, their epochs, and RMA calls.
//
// Start at [Window.Issue]. It checks a call, splits it into operations (package rmaop), and sends those by the target's route:
//
//	Mapped   The part is in this address space: it is the rank's own, or was allocated on its node.
//	         The origin applies the operation itself (node.go).
//	CMA      The part is the private memory of another process on the node. The origin uses process_vm_readv
//	         and process_vm_writev (cma.go), or else the target's progress thread (progress_thread.go).
//	Network  The part is on another node, where the target's engine applies the operation (network.go).
//
// On the first two routes an operation is complete when its call returns. No route needs the target to call MPI.
// Synchronization is in active.go and passive.go. Direct calls first try the fast paths of package rt/window.
//
// Buffers are addresses, as in package core. The engine's lock protects the state of the epochs.
// Exported methods take it themselves.
package rma
