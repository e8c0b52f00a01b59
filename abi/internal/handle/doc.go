// Package handle has what the direct route and the cgo route from C both need: the frame of a call,
// MPICH's constants and layouts, and the tables that map handles to objects. Start at Frame and Table.
//
// The files named *_go.go are ordinary Go, and all others are restricted Go.
package handle
