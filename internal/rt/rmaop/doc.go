// Package rmaop applies RMA operations to one rank's part of a window, and holds the window's locks.
// The same code serves an origin that has the part mapped, the target's progress thread, its
// mailbox, and its engine, which applies the operations that come from other nodes.
//
// Start at [Part.Apply]. [Operation] is the form in
// which an operation travels, and [Lock] and [GlobalLock] implement passive-target synchronization.
//
// Outside the files named *_go.go the package is restricted Go.
package rmaop
