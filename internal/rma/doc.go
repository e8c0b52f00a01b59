// Package rma makes and frees windows, for all the bindings, and has the few calls on one that need ordinary Go.
// Package rt/window has the others: the accesses, and the epochs.
//
// Start at [New]. Buffers are addresses, as in package core.
package rma
