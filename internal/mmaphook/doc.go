// Package mmaphook lets a program that imports it, and is built without cgo, run under a low ulimit -v.
//
// Before main starts, the Go runtime reserves 1.1 GB of address space for tables of which it uses a few pages.
// This package takes the runtime's mmap calls, through the variable by which cgo would, and gives those
// tables addresses without reserving them. Where a limit is too low even so, it ends the program with one line.
package mmaphook
